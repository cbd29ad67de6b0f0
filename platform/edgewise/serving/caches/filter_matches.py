"""Caches the items that match a selective filter in a large catalog, since finding them requires a full scan."""

import time

from edgewise.serving.caches.lru import LruCache
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph import serving_reads
from edgewise.storage.graph.serving_reads import Filter, FilterMatches
from edgewise.storage.registry.catalogs import Catalog

#: Writes through Edgewise are applied incrementally. Only a new scan finds matches created by external Cypher.
_TTL_SECONDS = 60
_MAX_TOTAL_ID_COUNT = 500_000
#: The fixed cost of an entry, in ids.
_ENTRY_OVERHEAD = 100


class FilterMatchCache:
    """Sets of matching item ids. A set may include items that are not servable or no longer match."""

    def __init__(self, store: GraphStore) -> None:
        self._store = store
        self._entries = LruCache[FilterMatches](
            _MAX_TOTAL_ID_COUNT, lambda entry: len(entry.ids) + _ENTRY_OVERHEAD
        )

    def scan_catalog(self, catalog: Catalog, item_filter: Filter, expiry_cutoff: int | None) -> set[str]:
        """Find all items that match `item_filter`, and cache them if the catalog is large."""
        (item_ids,) = serving_reads.find_matching_items(
            self._store, catalog, [item_filter], None, expiry_cutoff
        )
        if catalog.is_large:
            entry = FilterMatches(item_ids, catalog.watermark, expiry_cutoff, time.monotonic())
            self._entries.put(_build_key(catalog, item_filter), entry)
        return item_ids

    def get_matches(
        self, catalog: Catalog, item_filter: Filter, expiry_cutoff: int | None
    ) -> set[str] | None:
        """Return the result of a recent scan plus the matching items changed since, or None if there is none."""
        if not catalog.is_large:
            return None
        key = _build_key(catalog, item_filter)
        entry = self._entries.get(key)
        if entry is None or time.monotonic() >= entry.scan_time + _TTL_SECONDS:
            return None
        if entry.cutoff is not None and (expiry_cutoff is None or expiry_cutoff < entry.cutoff):
            return None
        sequence_number = entry.watermark.sequence_number
        if sequence_number < catalog.watermark.sequence_number:
            (changed_ids,) = serving_reads.find_matching_items(
                self._store, catalog, [item_filter], [], after=sequence_number
            )
            item_ids = entry.ids | changed_ids if changed_ids else entry.ids
            entry = entry._replace(ids=item_ids, watermark=catalog.watermark)
            self._entries.put(key, entry)
        return entry.ids


def _build_key(catalog: Catalog, item_filter: Filter) -> tuple[str, ...]:
    return catalog.name, catalog.salt, repr(item_filter)
