"""Restores catalogs and API keys from a backup file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4
from zipfile import BadZipFile, ZipFile

import numpy as np

from edgewise.errors import Conflict, InvalidInput
from edgewise.services.backup.archive import (
    REGISTRY_PAGE,
    CatalogEntry,
    get_page_member,
    get_weights_prefix,
    has_weights,
    open_backup,
    read_json,
    read_member,
)
from edgewise.storage import backup, migrations
from edgewise.storage.backup import EdgeRecord, NewNode, NodeRecord, RestoredKey
from edgewise.storage.batches import ProgressCallback
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph import papers, transitions
from edgewise.storage.graph.erasure import delete_unready_catalog
from edgewise.storage.graph.erasure_records import ErasureIndex
from edgewise.storage.registry import catalogs, jobs, versions


class RestoredCatalog(NamedTuple):
    """A restored catalog, its element counts, and the number of users excluded because they were erased."""

    name: str
    element_counts: dict[str, int]
    erased_user_count: int


class RestoreResult(NamedTuple):
    """The restored catalogs and the API keys that became valid."""

    catalogs: list[RestoredCatalog]
    keys: list[RestoredKey]


def restore_backup(
    store: GraphStore,
    path: Path,
    catalog_names: Sequence[str],
    new_name: str | None,
    report_progress: ProgressCallback,
) -> RestoreResult:
    """Restore catalogs, excluding the users that `store` records as erased. Nothing is overwritten.

    Args:
        store: The target database. Its schema is migrated first.
        path: The backup file.
        catalog_names: The catalogs to restore. If empty, all catalogs and, without `new_name`, the API keys.
        new_name: Another name for the only restored catalog.
        report_progress: Receives the name of the current catalog and its completed fraction.

    Raises:
        InvalidInput: The file is damaged or lacks a requested catalog.
        Conflict: A target catalog exists, or a later release wrote the file.
    """
    migrations.migrate_schema(store)
    with open_backup(path) as (archive, manifest):
        entries = manifest["catalogs"]
        target_names = _resolve_target_names(path, list(entries), catalog_names, new_name)
        for target_name in target_names.values():
            _require_unused_name(store, target_name)
        if damaged_member := archive.testzip():
            raise BadZipFile(f"checksum mismatch in {damaged_member}")
        backup_time = datetime.fromisoformat(manifest["created_at"])
        restored_catalogs = []
        for name, target_name in target_names.items():
            erasures = ErasureIndex(store, entries[name]["catalog"], backup_time)
            restorer = _CatalogRestorer(store, archive, entries[name], target_name, erasures)
            restored_catalogs.append(restorer.restore_catalog(report_progress))
        # Keys are restored last, so that a failed restore activates no key without reporting it.
        keys = [] if catalog_names or new_name else backup.restore_api_keys(store, manifest["keys"])
    return RestoreResult(restored_catalogs, keys)


def _resolve_target_names(
    path: Path, available_names: Sequence[str], requested_names: Sequence[str], new_name: str | None
) -> dict[str, str]:
    """Return the name to restore each selected catalog under, by its name in the backup."""
    available = ", ".join(available_names) or "none"
    for name in requested_names:
        if name not in available_names:
            raise InvalidInput(f"{path} has no catalog {name!r}. Available catalogs: {available}.")
    target_names = {name: new_name or name for name in requested_names or available_names}
    if new_name and len(target_names) != 1:
        raise InvalidInput(
            f"--as {new_name!r} requires exactly one catalog. Select it with --catalog: {available}."
        )
    return target_names


def _require_unused_name(store: GraphStore, catalog_name: str) -> None:
    catalogs.validate_catalog_arguments(catalog_name)
    if catalog_name in catalogs.list_catalog_names(store):
        raise Conflict(
            f"The catalog {catalog_name!r} exists. Drop it first, or restore under another name with --as."
        )


class _CatalogRestorer:
    """Restores one catalog, which stays invisible until it is complete."""

    def __init__(
        self,
        store: GraphStore,
        archive: ZipFile,
        entry: CatalogEntry,
        catalog_name: str,
        erasures: ErasureIndex,
    ) -> None:
        self._store = store
        self._archive = archive
        self._entry = entry
        self._catalog_name = catalog_name
        self._erasures = erasures
        self._data_pages = range(1, entry["pages"] + 1)
        self._original_slug = catalogs.build_slug(entry["catalog"]["name"])
        self._target_slug = catalogs.build_slug(catalog_name)
        self._element_id_by_key: dict[str, str] = {}

    def restore_catalog(self, report_progress: ProgressCallback) -> RestoredCatalog:
        """Delete the remains of an interrupted restore, then write and activate the catalog."""
        store = self._store
        name = self._catalog_name
        if any(jobs.list_jobs(store, [name], state, 1) for state in ("queued", "running")):
            raise Conflict(f"The catalog {name!r} is still being dropped. Retry when its job has finished.")
        delete_unready_catalog(store, name)
        backup.reserve_name(store, name)
        erased_user_keys = self._find_erased_users()
        self._restore_graph(erased_user_keys | self._find_impressions(erased_user_keys), report_progress)
        self._restore_versions()
        self._activate_catalog(has_erased_users=bool(erased_user_keys))
        catalogs.ensure_catalog(store, name)
        papers.migrate_arxiv_aliases(store, name)
        transitions.reconcile_state(store, name)
        transitions.count_all_pending(store, name)
        return RestoredCatalog(name, catalogs.count_catalog_elements(store, name), len(erased_user_keys))

    def _read_nodes(self, *page_numbers: int) -> Iterator[NodeRecord]:
        for page_number in page_numbers:
            member = get_page_member(self._entry["folder"], "nodes", page_number)
            yield from map(NodeRecord._make, read_json(self._archive, member))

    def _read_edges(self, *page_numbers: int) -> Iterator[EdgeRecord]:
        for page_number in page_numbers:
            member = get_page_member(self._entry["folder"], "edges", page_number)
            yield from map(EdgeRecord._make, read_json(self._archive, member))

    def _find_erased_users(self) -> set[str]:
        if not self._erasures:
            return set()
        return {
            node.key
            for node in self._read_nodes(*self._data_pages)
            if "User" in node.labels and self._erasures.exclude_user(node.properties["id"])
        }

    def _find_impressions(self, user_keys: set[str]) -> set[str]:
        if not user_keys:
            return set()
        return {
            edge.target_key
            for edge in self._read_edges(*self._data_pages)
            if edge.relationship_type == "SAW" and edge.source_key in user_keys
        }

    def _restore_graph(self, excluded_keys: set[str], report_progress: ProgressCallback) -> None:
        node_pages = [REGISTRY_PAGE, *self._data_pages]
        step_count = len(node_pages) + len(self._data_pages)
        for step, page_number in enumerate(node_pages):
            report_progress(self._catalog_name, step / step_count)
            nodes = [node for node in self._read_nodes(page_number) if node.key not in excluded_keys]
            element_ids = backup.create_nodes(self._store, [self._convert_node(node) for node in nodes])
            self._element_id_by_key.update(zip((node.key for node in nodes), element_ids, strict=True))
        for step, page_number in enumerate(self._data_pages, len(node_pages)):
            report_progress(self._catalog_name, step / step_count)
            edges = [edge for edge in self._read_edges(page_number) if edge.source_key not in excluded_keys]
            self._create_edges(edges)

    def _replace_slug(self, identifier: str) -> str:
        """Adapt a vector property or an item label to the target name. Other identifiers are unchanged."""
        if identifier.startswith((f"ew_{self._original_slug}_", f"In_{self._original_slug}")):
            return identifier.replace(self._original_slug, self._target_slug, 1)
        return identifier

    def _convert_node(self, node: NodeRecord) -> NewNode:
        properties = {}
        vectors = []
        for name, value in node.properties.items():
            if isinstance(value, np.ndarray):
                vectors.append((self._replace_slug(name), value.tolist()))
            else:
                properties[name] = value
        properties["catalog"] = self._catalog_name
        if "Version" in node.labels or "Model" in node.labels:
            properties["property"] = self._replace_slug(properties["property"])
        if "Version" in node.labels:
            # A process may still cache these weights under the old id, with updates from after the backup.
            properties["weights_id"] = uuid4().hex
        return NewNode([self._replace_slug(label) for label in node.labels], properties, vectors)

    def _create_edges(self, edges: Sequence[EdgeRecord]) -> None:
        element_ids = self._element_id_by_key
        edges_by_type = defaultdict(list)
        for source_key, relationship_type, target_key, properties in edges:
            if target_key not in element_ids:
                continue
            if "catalog" in properties:
                properties["catalog"] = self._catalog_name
            edges_by_type[relationship_type].append(
                (element_ids[source_key], element_ids[target_key], properties)
            )
        for relationship_type, rows in edges_by_type.items():
            backup.create_edges(self._store, relationship_type, rows)

    def _restore_versions(self) -> None:
        for node in filter(has_weights, self._read_nodes(REGISTRY_PAGE)):
            vector_property = self._replace_slug(node.properties["property"])
            prefix = get_weights_prefix(self._entry["folder"], node.properties["property"])
            for member in self._archive.namelist():
                if member.startswith(prefix):
                    chunk_index = int(member.removeprefix(prefix))
                    backup.write_weight_chunk(
                        self._store, vector_property, chunk_index, read_member(self._archive, member)
                    )
            if node.properties["indexed"]:
                indexes_entities = "entities" in node.properties["abilities"]
                label = "Entity" if indexes_entities else catalogs.build_item_label(self._catalog_name)
                versions.create_vector_index(
                    self._store, label, vector_property, node.properties["dimension"]
                )

    def _activate_catalog(self, has_erased_users: bool) -> None:
        name = self._catalog_name
        tombstone_count = self._erasures.write_tombstones(name)
        properties = self._entry["catalog"] | {
            "name": name,
            "label": catalogs.build_item_label(name),
            "search_index": None,
            # A backup has no transitions, so they are counted again.
            "transition_state": None,
            "erasures": self._entry["catalog"]["erasures"] + tombstone_count,
        }
        if has_erased_users:
            # `event_times.repair_newest_time` then recomputes the newest event time without these users.
            properties.pop("newest_verified", None)
        if not backup.activate_catalog(self._store, name, properties):
            raise Conflict(f"The catalog {name!r} was dropped during its restore.")
