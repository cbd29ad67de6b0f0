"""A thread-safe, size-bounded least-recently-used cache."""

from collections.abc import Callable, Hashable
from threading import Lock

from cachetools import LRUCache


class LruCache[V]:
    """Keeps the most recently used entries. The caller checks whether an entry is still valid.

    Args:
        capacity: The maximum total size of the entries.
        get_size: Returns the size of a value. By default, each value has size 1.
    """

    def __init__(self, capacity: int, get_size: Callable[[V], int] = lambda value: 1) -> None:
        self._entries = LRUCache[Hashable, V](capacity, get_size)
        self._lock = Lock()

    def get(self, key: Hashable) -> V | None:
        """Return the value of `key`, or None if it is not cached."""
        with self._lock:
            return self._entries.get(key)

    def put(self, key: Hashable, value: V) -> None:
        """Cache `value`, unless it is larger than the capacity."""
        with self._lock:
            if self._entries.getsizeof(value) <= self._entries.maxsize:
                self._entries[key] = value

    def discard(self, key: Hashable) -> None:
        """Remove `key` if it is cached."""
        with self._lock:
            self._entries.pop(key, None)

    def clear(self) -> None:
        """Remove all entries."""
        with self._lock:
            self._entries.clear()
