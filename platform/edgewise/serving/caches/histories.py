"""Caches long user histories, so that a request fetches only the events added since the previous one."""

from edgewise.serving.caches.lru import LruCache
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph import serving_reads
from edgewise.storage.graph.serving_reads import UserHistory

_MIN_CACHED_HISTORY_LENGTH = 300
_MAX_TOTAL_EVENT_COUNT = 500_000


class HistoryCache(LruCache[UserHistory]):
    """User histories, keyed by catalog name and user id."""

    def __init__(self, store: GraphStore) -> None:
        super().__init__(_MAX_TOTAL_EVENT_COUNT, lambda history: len(history.events.item_ids))
        self._store = store

    def fetch_history(self, catalog_name: str, user_id: str | None) -> UserHistory:
        """Return the user's current history, with the catalog's watermark. An unknown user has no events."""
        key = catalog_name, user_id
        history = serving_reads.fetch_user_history(self._store, catalog_name, user_id, self.get(key))
        if len(history.events.item_ids) >= _MIN_CACHED_HISTORY_LENGTH:
            self.put(key, history)
        else:
            self.discard(key)
        return history
