"""Caches the number of distinct users of an item, which takes a scan of its events to count."""

from collections.abc import Mapping
from typing import NamedTuple

from edgewise.serving.caches.lru import LruCache
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph import paths
from edgewise.storage.registry.catalogs import Catalog

_MAX_ITEM_COUNT = 100_000
#: Bounds the scan of one item. An item with this many users gets its event count instead.
_MAX_USER_COUNT = 2000
#: An entry is valid until the item's event count has changed by more than this fraction.
_RELATIVE_TOLERANCE = 0.02


class _Entry(NamedTuple):
    event_count: int
    user_count: int


class UserCountCache(LruCache[_Entry]):
    """User counts, keyed by catalog and item id."""

    def __init__(self, store: GraphStore) -> None:
        super().__init__(_MAX_ITEM_COUNT)
        self._store = store

    def fetch_user_counts(self, catalog: Catalog, event_counts: Mapping[str, int]) -> dict[str, int]:
        """Return the user count of each item in `event_counts`, which has the current event counts by item id."""
        user_counts = dict(event_counts)
        stale_ids = []
        for item_id, event_count in event_counts.items():
            entry = self.get((catalog.name, catalog.salt, item_id))
            if entry and abs(entry.event_count - event_count) <= _RELATIVE_TOLERANCE * event_count:
                user_counts[item_id] = entry.user_count
            else:
                stale_ids.append(item_id)
        if stale_ids:
            for item_id, count in paths.count_item_users(
                self._store, catalog, stale_ids, _MAX_USER_COUNT
            ).items():
                if count < _MAX_USER_COUNT:
                    user_counts[item_id] = count
                self.put(
                    (catalog.name, catalog.salt, item_id), _Entry(event_counts[item_id], user_counts[item_id])
                )
        return user_counts
