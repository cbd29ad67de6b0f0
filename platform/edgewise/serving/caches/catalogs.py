"""Caches catalog metadata until its watermark changes."""

from collections.abc import Callable
from dataclasses import replace

from edgewise.errors import NotFound
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph import serving_reads
from edgewise.storage.registry import catalogs
from edgewise.storage.registry.catalogs import Catalog, CatalogWatermark


class CatalogCache:
    """The latest known metadata of each catalog.

    Args:
        store: The database.
        on_replace: Called with the previous and the current metadata when an entry is reloaded. The current
            metadata is None if the catalog was deleted.
    """

    def __init__(self, store: GraphStore, on_replace: Callable[[Catalog, Catalog | None], None]) -> None:
        self._store = store
        self._on_replace = on_replace
        self._catalogs: dict[str, Catalog] = {}

    def get_catalog(self, catalog_name: str, watermark: CatalogWatermark | None = None) -> Catalog:
        """Return the catalog as of `watermark` or later. Without a watermark, fetch the current one.

        Raises:
            NotFound: The catalog does not exist.
        """
        try:
            watermark = watermark or serving_reads.fetch_watermark(self._store, catalog_name)
        except NotFound:
            if deleted := self._catalogs.pop(catalog_name, None):
                self._on_replace(deleted, None)
            raise
        cached = self._catalogs.get(catalog_name)
        if cached is None or cached.watermark.metadata_token != watermark.metadata_token:
            current = catalogs.get_catalog(self._store, catalog_name)
            self._catalogs[catalog_name] = current
            if cached is not None:
                self._on_replace(cached, current)
            return current
        if cached.watermark.sequence_number < watermark.sequence_number:
            cached = replace(cached, watermark=watermark)
            self._catalogs[catalog_name] = cached
        return cached
