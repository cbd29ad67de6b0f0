"""Lists model versions and selects the live one: promotion, rollback, withdrawal and pruning."""

from itertools import groupby
from typing import Any, Literal, NotRequired, TypedDict, cast

from edgewise.errors import Conflict, NotFound
from edgewise.storage.batches import run_in_batches
from edgewise.storage.connection import CatalogTransaction, GraphStore, QueryRunner
from edgewise.storage.values import decode_properties

#: Default parameters for the queries that take a list of ids for each node kind.
EMPTY_NODE_ID_LISTS: dict[str, Any] = {"items": [], "users": [], "entities": []}
_JSON_PROPERTIES = ("metrics", "baseline", "asked", "settings", "sizes")
#: The stored states that have another name in the API.
_PUBLIC_STATES = {"published": "kept", "pruning": "pruned"}


class _VersionFields(TypedDict):
    """The stored properties of a version that this module reads, and values derived from the model's pointer.

    Attributes:
        property: The name of the vector property.
        live: Whether the version serves requests.
        previous: Whether it was live before the pointer last moved.
        leased: Whether the job that writes it is still running.
        history: The numbers of the model's earlier live versions that are still published, oldest first.
        rollback_target: Whether a rollback would make this version live.
    """

    name: str
    version: int
    property: str
    aliases: list[str]
    abilities: list[str]
    dimension: int
    live: bool
    previous: bool
    leased: bool
    history: list[int]
    rollback_target: bool


class _StoredVersion(_VersionFields):
    state: Literal["writing", "published", "held", "pruning", "pruned"]


class VersionRecord(_VersionFields):
    """A version in any state, as the API and the CLI list it. The keys are stored or public names.

    Attributes:
        reason: Why a held version was not made live.
        job: The id of the job that wrote it.
    """

    model: str
    state: Literal["live", "kept", "held", "writing", "pruned"]
    reason: NotRequired[str]
    job: str
    created_at: str
    indexed: bool
    judged_on: str
    metrics: dict[str, float]
    baseline: dict[str, float]
    asked: dict[str, Any]
    settings: dict[str, Any]
    sizes: dict[str, int]


def _fetch_versions(runner: QueryRunner, catalog_name: str, model_name: str | None) -> list[_StoredVersion]:
    """Return the versions of one model, or of all if `model_name` is None, by model and newest first."""
    records = runner.run("registry/versions/list_versions", catalog=catalog_name)
    versions: list[_StoredVersion] = [record["version"] for record in records]
    published_keys = {
        (version["name"], version["version"]) for version in versions if version["state"] == "published"
    }
    for version in versions:
        version["history"] = [
            number for number in version["history"] if (version["name"], number) in published_keys
        ]
        version["rollback_target"] = version["history"][-1:] == [version["version"]]
    return [version for version in versions if model_name in (None, version["name"], *version["aliases"])]


def list_versions(store: GraphStore, catalog_name: str, model_name: str | None = None) -> list[VersionRecord]:
    """Return the versions of one model, or of all if `model_name` is None, by model and newest first."""
    records = []
    for version in _fetch_versions(store, catalog_name, model_name):
        record = decode_properties(version, _JSON_PROPERTIES)
        record["model"] = version["name"]
        record["state"] = (
            "live" if version["live"] else _PUBLIC_STATES.get(version["state"], version["state"])
        )
        records.append(cast(VersionRecord, record))
    return records


def _fetch_checked_versions(
    transaction: CatalogTransaction, model_name: str, expected_version: int | None
) -> tuple[list[_StoredVersion], _StoredVersion | None]:
    """Return the model's versions and the live one, which must be `expected_version` if that is given."""
    catalog_name = transaction.catalog_properties["name"]
    versions = _fetch_versions(transaction, catalog_name, model_name)
    if not versions:
        raise NotFound(f"The catalog {catalog_name!r} has no trained model {model_name!r}.")
    live_version = next((version for version in versions if version["live"]), None)
    live_number = live_version["version"] if live_version else None
    if expected_version not in (None, live_number):
        actual = f"version {live_number} is live" if live_version else "no version is live"
        raise Conflict(
            f"expected_version is {expected_version} for {model_name}, but {actual}. Nothing was changed."
        )
    return versions, live_version


def _set_live_version(transaction: CatalogTransaction, version: _StoredVersion, history: list[int]) -> None:
    history = [number for number in history if number != version["version"]]
    if not transaction.run(
        "registry/versions/set_live_version", property=version["property"], history=history
    ):
        raise Conflict(f"Version {version['version']} of {version['name']} was pruned or never finished.")


def _refresh_keyphrases(transaction: CatalogTransaction, version: _StoredVersion) -> None:
    # All versions of a model share its keyphrase edges.
    if "keyphrases" in version["abilities"] and not version["live"]:
        transaction.run("registry/versions/reset_refresh_progress", property=version["property"])


def activate_version(
    transaction: CatalogTransaction, model_name: str, version_number: int, expected_version: int | None = None
) -> _StoredVersion:
    """Make a version live, and make the version that it replaces the rollback target.

    Args:
        transaction: The catalog's write transaction.
        model_name: The model's name or alias.
        version_number: The version to make live.
        expected_version: The version that must be live now, or None to skip the check.

    Returns:
        The version's properties before the change.

    Raises:
        NotFound: The model or version does not exist.
        Conflict: The version is pruned or unfinished, or `expected_version` is not live.
    """
    versions, live_version = _fetch_checked_versions(transaction, model_name, expected_version)
    target = next((version for version in versions if version["version"] == version_number), None)
    if target is None:
        catalog_name = transaction.catalog_properties["name"]
        raise NotFound(f"{model_name} has no version {version_number} in {catalog_name!r}.")
    history = [*live_version["history"], live_version["version"]] if live_version else []
    _set_live_version(transaction, target, history)
    return target


def promote_version(
    store: GraphStore,
    catalog_name: str,
    model_name: str,
    version_number: int,
    expected_version: int | None = None,
) -> None:
    """Make a kept or held version live. See `activate_version` for the arguments and errors."""

    def activate_and_refresh(transaction: CatalogTransaction) -> None:
        version = activate_version(transaction, model_name, version_number, expected_version)
        _refresh_keyphrases(transaction, version)

    store.run_locked_transaction(catalog_name, activate_and_refresh)


def roll_back_version(
    store: GraphStore, catalog_name: str, model_name: str, expected_version: int | None = None
) -> None:
    """Return to the version that the live one replaced. The live one is removed from the rollback history.

    See `activate_version` for the arguments.

    Raises:
        NotFound: The model does not exist.
        Conflict: There is no rollback target, or `expected_version` is not live.
    """

    def activate_rollback_target(transaction: CatalogTransaction) -> None:
        versions, _ = _fetch_checked_versions(transaction, model_name, expected_version)
        target = next((version for version in versions if version["rollback_target"]), None)
        if target is None:
            raise Conflict(
                f"No version of {model_name} that served before the live one is kept. "
                "Promote a version by its number, or withdraw the model."
            )
        _set_live_version(transaction, target, target["history"])
        _refresh_keyphrases(transaction, target)

    store.run_locked_transaction(catalog_name, activate_rollback_target)


def withdraw_model(
    store: GraphStore, catalog_name: str, model_name: str, expected_version: int | None = None
) -> None:
    """Stop serving and retraining a model. Its versions are kept and can be promoted.

    See `activate_version` for the arguments.

    Raises:
        NotFound: The model does not exist.
        Conflict: `expected_version` is not live.
    """

    def clear_live_version(transaction: CatalogTransaction) -> None:
        versions, _ = _fetch_checked_versions(transaction, model_name, expected_version)
        transaction.run("registry/versions/clear_live_version", name=versions[0]["name"])

    store.run_locked_transaction(catalog_name, clear_live_version)


def prune_versions(store: GraphStore, catalog_name: str, model_name: str | None, kept_count: int) -> int:
    """Delete the vectors, index and weights of obsolete versions.

    The live version and versions that a running job is writing are always retained. If `kept_count` is at least 2, so
    are the newest `kept_count` published versions, the rollback target, the previously live version (which requests
    in progress may still read), and the newest version if it is held.

    Args:
        store: The database.
        catalog_name: The catalog's name.
        model_name: The model's name or alias, or None for all models.
        kept_count: The number of published versions to retain for each model.

    Returns:
        The number of pruned versions.
    """

    def mark_obsolete_versions(transaction: CatalogTransaction) -> list[_StoredVersion]:
        obsolete = []
        versions = _fetch_versions(transaction, catalog_name, model_name)
        for _, model_versions in groupby(versions, lambda version: version["name"]):
            unpruned = [version for version in model_versions if version["state"] != "pruned"]
            retained = _select_retained_versions(unpruned, kept_count)
            obsolete += [version for version in unpruned if version not in retained]
        vector_properties = [version["property"] for version in obsolete]
        transaction.run("registry/versions/mark_versions_pruned", properties=vector_properties)
        return obsolete

    obsolete_versions = store.run_locked_transaction(catalog_name, mark_obsolete_versions)
    for version in obsolete_versions:
        store.drop_index(version["property"])
        if version["dimension"]:
            _remove_vectors(store, catalog_name, version["property"])
        store.run("registry/versions/delete_weights", property=version["property"])
    return len(obsolete_versions)


def _select_retained_versions(versions: list[_StoredVersion], kept_count: int) -> list[_StoredVersion]:
    """Apply the rule of `prune_versions` to the unpruned `versions` of one model, given newest first."""
    retained = [
        version
        for version in versions
        if version["live"] or (version["state"] == "writing" and version["leased"])
    ]
    if kept_count > 1:
        published = [version for version in versions if version["state"] == "published"]
        retained += published[:kept_count]
        retained += [version for version in published if version["previous"]]
        retained += [version for version in versions if version["rollback_target"]]
        retained += [version for version in versions[:1] if version["state"] == "held"]
    return retained


def _remove_vectors(store: GraphStore, catalog_name: str, vector_property: str) -> None:
    (ids_by_kind,) = store.run(
        "registry/versions/find_nodes_with_vector", catalog=catalog_name, property=vector_property
    )
    for kind, node_ids in ids_by_kind.items():
        run_in_batches(
            store,
            catalog_name,
            "registry/versions/remove_vectors",
            node_ids,
            kind,
            property=vector_property,
            **EMPTY_NODE_ID_LISTS,
        )
