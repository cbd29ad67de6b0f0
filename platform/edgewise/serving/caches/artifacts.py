"""Caches model artifacts and applies the changes made since training to them incrementally."""

from collections import defaultdict
from threading import Lock
from typing import NamedTuple

from edgewise.models.artifact import ModelArtifact
from edgewise.serving.artifacts import load_artifact
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph import activity, transitions
from edgewise.storage.registry import versions
from edgewise.storage.registry.catalogs import Catalog
from edgewise.storage.registry.model_version import ModelVersion


class _Entry(NamedTuple):
    """An artifact, with the item revision, transition revision and event sequence number that it includes."""

    weights_id: str
    erasure_count: int
    artifact: ModelArtifact
    revision: int
    transitions_revision: int
    sequence_number: int


class ArtifactCache:
    """Holds one artifact per catalog and model name."""

    def __init__(self, store: GraphStore) -> None:
        self._store = store
        self._entries: dict[tuple[str, str], _Entry] = {}
        self._locks: dict[tuple[str, str], Lock] = defaultdict(Lock)

    def get_artifact(self, catalog: Catalog, version: ModelVersion) -> ModelArtifact:
        """Return the artifact of `version`, with item updates, transitions and activity as of `catalog`."""
        key = catalog.name, version.name
        # Applied activity may include an erased user's events, so an erasure forces a reload.
        erasure_count = catalog.erasure_count if "activity" in version.capabilities else 0
        with self._locks[key]:
            entry = self._entries.get(key)
            if entry is None or (entry.weights_id, entry.erasure_count) != (
                version.weights_id,
                erasure_count,
            ):
                entry = _Entry(
                    version.weights_id,
                    erasure_count,
                    load_artifact(self._store, version),
                    version.revision,
                    version.transitions_revision,
                    version.sequence_number,
                )
            entry = self._apply_changes(entry, catalog, version)
            self._entries[key] = entry
            return entry.artifact

    def evict_model(self, catalog_name: str, model_name: str) -> None:
        """Release the artifact of a model that is no longer served."""
        self._entries.pop((catalog_name, model_name), None)

    def _apply_changes(self, entry: _Entry, catalog: Catalog, version: ModelVersion) -> _Entry:
        if entry.revision < version.refreshed_revision:
            updates = versions.fetch_item_updates(self._store, catalog.name, version, entry.revision)
            entry = entry._replace(
                artifact=entry.artifact.with_item_updates(updates), revision=version.refreshed_revision
            )
        if (
            entry.transitions_revision < catalog.transitions_revision
            and "transitions" in version.capabilities
        ):
            neighbors = transitions.fetch_changed_neighbors(
                self._store, catalog.name, entry.transitions_revision
            )
            entry = entry._replace(
                artifact=entry.artifact.with_neighbors(*neighbors),
                transitions_revision=catalog.transitions_revision,
            )
        sequence_number = catalog.watermark.sequence_number
        if entry.sequence_number < sequence_number and "activity" in version.capabilities:
            records = activity.fetch_activity_since(self._store, catalog, entry.sequence_number)
            entry = entry._replace(
                artifact=entry.artifact.with_activity(*records), sequence_number=sequence_number
            )
        return entry
