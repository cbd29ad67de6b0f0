"""Writes a backup while the catalogs continue to accept writes."""

from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version as get_package_version
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from edgewise.atomic_files import write_atomically
from edgewise.errors import Conflict, InvalidInput
from edgewise.services.backup.archive import (
    BACKUP_FORMAT,
    MANIFEST_MEMBER,
    REGISTRY_PAGE,
    CatalogEntry,
    Manifest,
    get_page_member,
    get_weights_prefix,
    has_weights,
    open_backup,
    write_json,
)
from edgewise.storage import backup, migrations
from edgewise.storage.backup import NodeRecord, RegistrySnapshot
from edgewise.storage.batches import BATCH_SIZE, ProgressCallback, split_batches
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph.erasure import list_element_ids
from edgewise.storage.registry import catalogs
from edgewise.storage.values import to_tagged_json

_NODES_PER_PAGE = BATCH_SIZE // 4
_MAX_ATTEMPTS = 3
#: Transition bookkeeping, which a restore recomputes.
_DERIVED_PROPERTIES = ("ew_counted", "ew_excluded", "ew_uncounted_in", "ew_transitions")


class _ConcurrentChangeError(Exception):
    """A catalog changed during the backup in a way that makes the copy inconsistent."""


def create_backup(
    store: GraphStore, path: Path, catalog_names: Sequence[str], report_progress: ProgressCallback
) -> dict[str, dict[str, int]]:
    """Write a backup file atomically.

    Args:
        store: The source database.
        path: The output file. An existing file is replaced only if it is a backup.
        catalog_names: The catalogs to include. If empty, all catalogs and the API keys.
        report_progress: Receives the name of the current catalog and its completed fraction.

    Returns:
        The numbers of `nodes` and `edges`, by catalog name.

    Raises:
        InvalidInput: `path` exists and is not a backup.
        Conflict: Concurrent changes invalidated every attempt.
    """
    if path.exists():
        _require_backup_file(path)
    catalog_names = list(dict.fromkeys(catalog_names))
    with write_atomically(path) as temporary_path:
        temporary_path.touch(0o600)
        for attempt in range(1, _MAX_ATTEMPTS + 1):
            with suppress(_ConcurrentChangeError):
                entries = _write_archive(
                    store,
                    temporary_path,
                    catalog_names,
                    report_progress,
                    retry_on_erasure=attempt < _MAX_ATTEMPTS,
                )
                return {name: entry["counts"] for name, entry in entries.items()}
        raise Conflict(
            f"Papers were merged or versions were pruned during each of {_MAX_ATTEMPTS} backup attempts. "
            "Retry later."
        )


def _require_backup_file(path: Path) -> None:
    try:
        with open_backup(path):
            pass
    except InvalidInput:
        raise InvalidInput(
            f"{path} exists and is not an Edgewise backup, so it was not overwritten."
        ) from None


def _write_archive(
    store: GraphStore,
    path: Path,
    catalog_names: Sequence[str],
    report_progress: ProgressCallback,
    retry_on_erasure: bool,
) -> dict[str, CatalogEntry]:
    # Erasure records are compared with this time, so it precedes the copy and comes from Neo4j's clock.
    created_at = backup.fetch_current_time(store)
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        entries = {
            name: _CatalogWriter(store, archive, name).write_catalog(report_progress, retry_on_erasure)
            for name in catalog_names or catalogs.list_catalog_names(store)
        }
        manifest = Manifest(
            format=BACKUP_FORMAT,
            schema=len(migrations.list_migrations()),
            edgewise=get_package_version("edgewise"),
            created_at=created_at.isoformat(),
            catalogs=entries,
            keys=[] if catalog_names else backup.fetch_api_keys(store),
        )
        write_json(archive, MANIFEST_MEMBER, manifest)
    return entries


class _CatalogWriter:
    """Copies one catalog, with its events up to the sequence number at the start.

    Items may be newer than that; the restored models are then refreshed with them.
    """

    def __init__(self, store: GraphStore, archive: ZipFile, catalog_name: str) -> None:
        self._store = store
        self._archive = archive
        self._catalog_name = catalog_name
        self._slug = catalogs.build_slug(catalog_name)
        self._initial = self._fetch_snapshot()
        self._vector_properties = _get_vector_properties(self._initial)
        self._node_keys: set[str] = set()
        self._edge_target_keys: set[str] = set()
        self._page_count = 0
        self._edge_count = 0

    def write_catalog(self, report_progress: ProgressCallback, retry_on_erasure: bool) -> CatalogEntry:
        """Write the catalog's members and return its manifest entry.

        Raises:
            _ConcurrentChangeError: A version was pruned, papers were merged or, with `retry_on_erasure`, a
                user was erased.
        """
        self._write_registry()
        self._write_data(report_progress)
        final = self._fetch_snapshot()
        initial_properties = self._initial.catalog_properties
        version_was_pruned = not self._vector_properties <= _get_vector_properties(final)
        papers_were_merged = initial_properties["papers"] and not self._edge_target_keys <= self._node_keys
        user_was_erased = final.catalog_properties["erasures"] != initial_properties["erasures"]
        if version_was_pruned or papers_were_merged or (retry_on_erasure and user_was_erased):
            raise _ConcurrentChangeError
        latest_properties = {
            name: final.catalog_properties[name] for name in ("seq", "revision", "attributes")
        }
        return CatalogEntry(
            folder=self._slug,
            catalog=initial_properties | latest_properties,
            pages=self._page_count,
            counts={"nodes": len(self._node_keys) + len(self._initial.nodes), "edges": self._edge_count},
        )

    def _fetch_snapshot(self) -> RegistrySnapshot:
        return self._store.run_locked_transaction(self._catalog_name, backup.fetch_registry_snapshot)

    def _write_registry(self) -> None:
        for vector_property in sorted(self._vector_properties):
            prefix = get_weights_prefix(self._slug, vector_property)
            for chunk_index, chunk in enumerate(backup.fetch_weight_chunks(self._store, vector_property)):
                self._archive.writestr(f"{prefix}{chunk_index}", chunk, compresslevel=0)
        write_json(self._archive, get_page_member(self._slug, "nodes", REGISTRY_PAGE), self._initial.nodes)

    def _write_data(self, report_progress: ProgressCallback) -> None:
        pending_ids = list_element_ids(self._store, self._catalog_name)
        requested_ids = set(pending_ids)
        while pending_ids:
            for element_ids in split_batches(pending_ids, _NODES_PER_PAGE):
                completed_fraction = min(1, self._page_count * _NODES_PER_PAGE / len(requested_ids))
                report_progress(self._catalog_name, completed_fraction)
                self._write_page(element_ids)
            # Edges can point to nodes that were created after the ids were listed.
            pending_ids = list(set(map(backup.get_element_id, self._edge_target_keys)) - requested_ids)
            requested_ids.update(pending_ids)

    def _write_page(self, element_ids: Sequence[str]) -> None:
        max_sequence_number = self._initial.catalog_properties["seq"]
        nodes, edges = backup.fetch_data_page(
            self._store, self._catalog_name, element_ids, max_sequence_number
        )
        self._page_count += 1
        self._edge_count += len(edges)
        encoded_nodes = [self._encode_node(node) for node in nodes]
        write_json(self._archive, get_page_member(self._slug, "nodes", self._page_count), encoded_nodes)
        write_json(self._archive, get_page_member(self._slug, "edges", self._page_count), edges)
        self._node_keys.update(node.key for node in nodes)
        self._edge_target_keys.update(edge.target_key for edge in edges)

    def _encode_node(self, node: NodeRecord) -> NodeRecord:
        """Convert the properties to tagged JSON, without derived ones and the vectors of omitted versions."""
        vector_prefix = f"ew_{self._slug}_"
        properties = {}
        for name, value in node.properties.items():
            if name.removesuffix("_context") in self._vector_properties:
                properties[name] = to_tagged_json(np.array(value))
            elif name not in _DERIVED_PROPERTIES and not name.startswith(vector_prefix):
                properties[name] = to_tagged_json(value)
        return node._replace(properties=properties)


def _get_vector_properties(snapshot: RegistrySnapshot) -> set[str]:
    return {node.properties["property"] for node in snapshot.nodes if has_weights(node)}
