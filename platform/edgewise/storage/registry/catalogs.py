"""Creates, reads and configures catalogs."""

import json
import re
import shlex
import time
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple, TypedDict
from zoneinfo import available_timezones

from edgewise.errors import Conflict, InvalidInput
from edgewise.schemas.catalog_settings import SECONDS_PER_DAY, Policy
from edgewise.schemas.limits import CATALOG_NAME_PATTERN
from edgewise.storage.connection import (
    CatalogTransaction,
    GraphStore,
    build_catalog_not_found_error,
    load_query,
)
from edgewise.storage.registry.event_type_registry import read_event_weights
from edgewise.storage.registry.model_order import order_by_capability
from edgewise.storage.registry.model_version import ModelVersion, parse_version
from edgewise.text.languages import get_analyzer_name

#: The transition states in which the stored counts are valid.
COUNTING_STATES = ("starting", "on")


class CatalogWatermark(NamedTuple):
    """The values that show whether a cached copy of a catalog's data is current.

    Queries return it as the list `[stamp, seq, oldest, newest]` of the catalog node's properties.

    Attributes:
        metadata_token: A random value that changes with every field of `Catalog` except `revision`.
        sequence_number: Increases with every write.
        oldest_event_time: In microseconds since the epoch. None without timed events.
        newest_event_time: In microseconds since the epoch. None without timed events.
    """

    metadata_token: str
    sequence_number: int
    oldest_event_time: int | None
    newest_event_time: int | None


@dataclass(frozen=True)
class Catalog:
    """A snapshot of a catalog's settings, counters and live model versions.

    Attributes:
        label: The node label of the catalog's items.
        salt: A random value that distinguishes the catalog from an earlier one with the same name.
        erasure_count: The number of user erasures.
        revision: The sequence number of the last change to an item.
        language: An ISO 639-1 code, or None before it is set or detected.
        search_index: The name of the full-text index, or None while it is being replaced.
        has_item_records: Whether item records were loaded. If so, unknown items become placeholders.
        transitions_enabled: The setting for transition counting.
        transition_state: How far that setting has been applied; see `transitions.reconcile_state`.
        has_type_registry: Whether the catalog node lists its event types.
        transitions_revision: The sequence number of the last change to the transition counts.
        surface_forms_revision: The sequence number of the last change to entity names or surface forms.
        linked_revision: The last item change that the entity linker has processed.
        entity_dimension: The length of the loaded entity vectors, if there are any.
        attributes: The type of each item attribute, by name.
        versions: The live version of each model, by name.
        versions_by_capability: For each capability, the live versions that have it, best first.
    """

    name: str
    label: str
    salt: str
    watermark: CatalogWatermark
    policy: Policy
    erasure_count: int
    revision: int
    language: str | None
    time_zone: str
    search_index: str | None
    has_item_records: bool
    has_papers: bool
    is_news: bool
    transitions_enabled: bool
    transition_state: str | None
    has_type_registry: bool
    transitions_revision: int
    surface_forms_revision: int
    linked_revision: int
    entity_dimension: int | None
    attributes: dict[str, str]
    versions: dict[str, ModelVersion]
    versions_by_capability: dict[str, list[ModelVersion]]

    @property
    def is_large(self) -> bool:
        """Whether a live version was trained on at least `policy.large_from` items."""
        item_counts = (version.sizes.get("items", 0) for version in self.versions.values())
        return any(item_count >= self.policy.large_from for item_count in item_counts)

    def get_reference_time(self, requested_time: float | None) -> float | None:
        """Return the time that ages are measured from, in seconds since the epoch.

        Without `requested_time` it is the newest event time, so that a historical log still has current items.
        """
        if requested_time is not None or self.watermark.newest_event_time is None:
            return requested_time
        return min(self.watermark.newest_event_time / 1e6, time.time())

    def get_expiry_cutoff(self, requested_time: float | None) -> int | None:
        """Return the publication time before which items are expired, in microseconds, or None if none expire."""
        if self.policy.lifetime_days is None:
            return None
        reference_time = self.get_reference_time(requested_time)
        if reference_time is None:
            return None
        return round((reference_time - self.policy.lifetime_days * SECONDS_PER_DAY) * 1e6)


class ModelSummary(TypedDict):
    """A live version in a `CatalogSummary`. The keys are public field names."""

    name: str
    version: int
    property: str
    dimension: int
    indexed: bool
    abilities: list[str]
    judged_on: str
    settings: dict[str, Any]
    metrics: dict[str, float]
    baseline: dict[str, float]


class CatalogSummary(TypedDict):
    """The description of a catalog that the API and the CLI show. The keys are public field names."""

    name: str
    language: str
    time_zone: str
    news: bool
    transitions: bool
    event_weights: dict[str, float]
    settings: dict[str, Any]
    sizes: dict[str, int]
    attributes: dict[str, str]
    models: list[ModelSummary]
    incomplete_loads: list[str]


def get_catalog(store: GraphStore, name: str) -> Catalog:
    """Return the current state of a catalog.

    Raises:
        NotFound: The catalog does not exist.
    """
    records = store.run("registry/catalogs/get_catalog", catalog=name)
    if not records:
        raise build_catalog_not_found_error(name)
    properties, version_properties = records[0]
    return _parse_catalog(properties, [parse_version(version) for version in version_properties])


def _parse_catalog(properties: dict[str, Any], live_versions: list[ModelVersion]) -> Catalog:
    """Build a catalog from the properties of its node. The keys are part of the stored schema."""
    return Catalog(
        name=properties["name"],
        label=properties["label"],
        salt=properties["salt"],
        watermark=CatalogWatermark(
            metadata_token=properties["stamp"],
            sequence_number=properties["seq"],
            oldest_event_time=properties.get("oldest"),
            newest_event_time=properties.get("newest"),
        ),
        policy=parse_policy(properties),
        erasure_count=properties["erasures"],
        revision=properties["revision"],
        language=properties.get("language"),
        time_zone=properties["time_zone"],
        search_index=properties.get("search_index"),
        has_item_records=properties["listed"],
        has_papers=properties["papers"],
        is_news=properties["news"],
        transitions_enabled=are_transitions_enabled(properties),
        transition_state=properties.get("transition_state"),
        has_type_registry="event_types" in properties,
        transitions_revision=properties["transitions"],
        surface_forms_revision=properties["forms"],
        linked_revision=properties["linked"],
        entity_dimension=properties.get("entity_dimension"),
        attributes=json.loads(properties["attributes"]),
        versions={version.name: version for version in live_versions},
        versions_by_capability=order_by_capability(live_versions),
    )


def parse_policy(properties: dict[str, Any]) -> Policy:
    """Return the settings in a catalog node's `properties`, with the inferred rating scale as the default."""
    defaults = {"rating_scale": properties["rating_scale"]}
    return Policy.model_validate(defaults | json.loads(properties["policy"]))


def are_transitions_enabled(properties: dict[str, Any]) -> bool:
    """Return whether the catalog with `properties` should count transitions. A news catalog does by default."""
    return properties.get("transitions_enabled", properties["news"])


def should_count_transitions(properties: dict[str, Any]) -> bool:
    """Return whether writes to the catalog with `properties` must keep its transition counts current."""
    return properties.get("transition_state") in COUNTING_STATES


def list_catalog_names(store: GraphStore) -> list[str]:
    """Return the names of all catalogs, sorted."""
    return [record["name"] for record in store.run("registry/catalogs/list_catalog_names")]


def count_catalog_elements(store: GraphStore, name: str) -> dict[str, int]:
    """Return the number of nodes or edges of each kind in a catalog."""
    return store.run("registry/catalogs/count_catalog_elements", catalog=name)[0].data()


def validate_name(name: str, resource_kind: str) -> None:
    """Raise `InvalidInput` unless `name` is valid. `resource_kind`, such as "catalog", is for the message."""
    if not re.fullmatch(CATALOG_NAME_PATTERN, name):
        raise InvalidInput(
            f"Invalid {resource_kind} name {name!r}: use up to 63 letters, digits, '_', '.' or '-'."
        )


def validate_catalog_arguments(name: str, language: str | None = None, time_zone: str | None = None) -> None:
    """Raise `InvalidInput` if the catalog name, the language code or the time zone name is invalid."""
    validate_name(name, "catalog")
    if language is not None and not re.fullmatch("[a-z]{2}", language):
        raise InvalidInput(
            f"Invalid language {language!r}: use a two-letter ISO 639-1 code, such as en or da."
        )
    if time_zone is not None and time_zone not in available_timezones():
        raise InvalidInput(f"Invalid time zone {time_zone!r}: use an IANA name, such as Europe/Copenhagen.")


def build_slug(name: str) -> str:
    """Return a unique form of a catalog name for use in labels, property names and index names."""
    # The digest distinguishes `a-b` from `a.b`.
    return f"{re.sub(r'[.-]', '_', name)}_{sha256(name.encode()).hexdigest()[:8]}"


def build_item_label(name: str) -> str:
    """Return the node label of the items of the catalog `name`."""
    return f"In_{build_slug(name)}"


def update_policy(store: GraphStore, name: str, changes: dict[str, Any], unless_set: bool = False) -> None:
    """Change the settings of a catalog.

    Args:
        store: The database.
        name: The catalog's name.
        changes: A patch for `Policy.apply_patch`.
        unless_set: Whether settings that already have a stored value keep it.
    """

    def apply_changes(transaction: CatalogTransaction) -> None:
        stored_settings = json.loads(transaction.catalog_properties["policy"])
        patch = changes | stored_settings if unless_set else changes
        policy = Policy.model_validate(stored_settings).apply_patch(patch)
        properties: dict[str, Any] = {"policy": policy.model_dump_json(exclude_defaults=True)}
        affects_feedback = changes.keys() & {"event_types", "rating_scale"}
        if affects_feedback and should_count_transitions(transaction.catalog_properties):
            # The set of positive events may have changed, so a worker recounts every user.
            properties["transition_state"] = "starting"
        if "schedule" in changes:
            properties["scheduled_at"] = time.time()
        transaction.run("registry/catalogs/update_catalog", changes=properties)

    store.run_locked_transaction(name, apply_changes)


def ensure_catalog(
    store: GraphStore, name: str, language: str | None = None, time_zone: str | None = None
) -> Catalog:
    """Create the catalog if it does not exist, and set `language` and `time_zone` unless they are None.

    Raises:
        InvalidInput: An argument is invalid.
        Conflict: The catalog is being dropped or restored.
    """
    validate_catalog_arguments(name, language, time_zone)
    records = store.run("registry/catalogs/create_catalog", catalog=name, label=build_item_label(name))
    if not records:
        raise Conflict(
            f"The catalog {name!r} is being dropped or restored. If that was interrupted, drop it again."
        )
    properties = records[0]["catalog"]
    requested = {"language": language, "time_zone": time_zone}
    changes = {key: value for key, value in requested.items() if value not in (None, properties.get(key))}
    analyzer = get_analyzer_name(language or properties.get("language", "en"))
    index_name = f"ew_{build_slug(name)}_search_{analyzer.replace('-', '_')}"
    if properties.get("search_index") != index_name:
        _replace_search_index(store, properties, index_name, analyzer)
        changes["search_index"] = index_name
    if changes:
        store.run_locked_transaction(
            name, lambda transaction: transaction.run("registry/catalogs/update_catalog", changes=changes)
        )
    return get_catalog(store, name)


def _replace_search_index(
    store: GraphStore, properties: dict[str, Any], index_name: str, analyzer: str
) -> None:
    # Neo4j ignores a second full-text index on the same label and properties.
    if "search_index" in properties:
        store.run(
            "registry/catalogs/update_catalog", catalog=properties["name"], changes={"search_index": None}
        )
        store.drop_index(properties["search_index"])
    statement = load_query("indexes/create_search_index").replace("<label>", properties["label"])
    store.change_schema(statement, name=index_name, analyzer=analyzer)
    store.run("indexes/await_index", name=index_name)


def set_entity_dimension(store: GraphStore, name: str, dimension: int) -> None:
    """Record the length of the entity vectors that were loaded into a catalog."""
    store.run("registry/catalogs/update_catalog", catalog=name, changes={"entity_dimension": dimension})


def list_incomplete_loads(store: GraphStore, name: str) -> list[str]:
    """Return the shell command of each load that is running or was interrupted."""
    records = store.run("registry/loads/list_incomplete_loads", catalog=name)
    return [shlex.join(["edgewise", "load", name, kind, *paths]) for kind, paths in records]


def clear_incomplete_loads(store: GraphStore, name: str) -> None:
    """Delete the records of a catalog's incomplete loads. The data that they wrote is kept."""
    store.run("registry/loads/end_load", catalog=name, id=None)


def require_complete_loads(store: GraphStore, name: str) -> None:
    """Raise `Conflict` if the catalog has an incomplete load."""
    if commands := list_incomplete_loads(store, name):
        raise Conflict(
            f"The catalog {name!r} has an incomplete load. If it is not still running, run it again: "
            f"`{commands[0]}`. To train on the partial data instead: `edgewise catalog {name} --forget-loads`."
        )


def get_catalog_summary(store: GraphStore, name: str) -> CatalogSummary:
    """Return the settings, sizes and live models of a catalog.

    Raises:
        NotFound: The catalog does not exist.
    """
    catalog = get_catalog(store, name)
    return CatalogSummary(
        name=name,
        language=catalog.language or "en",
        time_zone=catalog.time_zone,
        news=catalog.is_news,
        transitions=catalog.transitions_enabled,
        event_weights=read_event_weights(store, name, catalog.policy),
        settings=catalog.policy.model_dump(),
        sizes=count_catalog_elements(store, name),
        attributes=catalog.attributes,
        models=[_summarize_version(version) for version in catalog.versions.values()],
        incomplete_loads=list_incomplete_loads(store, name),
    )


def _summarize_version(version: ModelVersion) -> ModelSummary:
    return ModelSummary(
        name=version.name,
        version=version.version,
        property=version.vector_property,
        dimension=version.dimension,
        indexed=version.indexed,
        abilities=version.capabilities,
        judged_on=version.task_type,
        settings=version.settings,
        metrics=version.metrics,
        baseline=version.baseline_metrics,
    )
