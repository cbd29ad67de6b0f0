"""The per-process state of serving: the database connection and the caches."""

from edgewise.models.artifact import ModelArtifact
from edgewise.serving.caches.artifacts import ArtifactCache
from edgewise.serving.caches.catalogs import CatalogCache
from edgewise.serving.caches.filter_matches import FilterMatchCache
from edgewise.serving.caches.histories import HistoryCache
from edgewise.serving.caches.item_states import ItemStateBatcher
from edgewise.serving.caches.projections import ProjectionCache
from edgewise.serving.caches.rankings import RankingCache
from edgewise.serving.caches.user_counts import UserCountCache
from edgewise.storage.connection import GraphStore
from edgewise.storage.registry.catalogs import Catalog, CatalogWatermark
from edgewise.storage.registry.model_version import ModelVersion


class ServingContext:
    """Owns the caches of one process, and evicts their entries when a catalog's metadata changes."""

    def __init__(self, store: GraphStore) -> None:
        self.store = store
        self._catalogs = CatalogCache(store, self._evict_stale_entries)
        self._artifacts = ArtifactCache(store)
        self.item_states = ItemStateBatcher(store)
        self.histories = HistoryCache(store)
        self.filter_matches = FilterMatchCache(store)
        self.rankings = RankingCache(self._catalogs, self.item_states)
        self.projections = ProjectionCache()
        self.user_counts = UserCountCache(store)

    def get_catalog(self, catalog_name: str, watermark: CatalogWatermark | None = None) -> Catalog:
        """Return the current catalog. Passing a just-fetched `watermark` saves a query.

        Raises:
            NotFound: The catalog does not exist.
        """
        return self._catalogs.get_catalog(catalog_name, watermark)

    def get_artifact(self, catalog: Catalog, version: ModelVersion) -> ModelArtifact:
        """Return the artifact of `version`, including the changes to `catalog` since training."""
        return self._artifacts.get_artifact(catalog, version)

    def _evict_stale_entries(self, previous: Catalog, current: Catalog | None) -> None:
        for model_name in previous.versions:
            if current is None or model_name not in current.versions:
                self._artifacts.evict_model(previous.name, model_name)
        if current is None or (previous.salt, previous.erasure_count) != (
            current.salt,
            current.erasure_count,
        ):
            self.histories.clear()
