"""Limits the write requests in progress for each catalog, so that one locked catalog cannot block the others."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition

from edgewise.errors import Unavailable

#: How long a request above the limit waits for a slot.
_SLOT_TIMEOUT_SECONDS = 1.0


class WriteLimiter:
    """Admits a write while its catalog holds fewer slots than are free.

    One catalog can therefore take half of the slots, a second one half of the rest, and so on.

    Args:
        slot_count: The maximum number of write requests in progress, over all catalogs.
    """

    def __init__(self, slot_count: int) -> None:
        self._free_slots = slot_count
        self._condition = Condition()
        #: By catalog, the start times of its requests in progress, oldest first.
        self._start_times: dict[str, list[float]] = {}

    @contextmanager
    def acquire_slot(self, catalog_name: str) -> Iterator[None]:
        """Hold a slot for one write request to `catalog_name`.

        Raises:
            Unavailable: The catalog is at its limit, and this request has waited, or the catalog's oldest request
                has run, for `_SLOT_TIMEOUT_SECONDS`.
        """
        arrival_time = time.monotonic()
        with self._condition:
            while len(start_times := self._start_times.get(catalog_name, [])) >= self._free_slots:
                timeout_seconds = (
                    min([arrival_time, *start_times[:1]]) + _SLOT_TIMEOUT_SECONDS - time.monotonic()
                )
                if timeout_seconds <= 0:
                    raise Unavailable(
                        f"Too many write requests are waiting for the catalog {catalog_name!r}. "
                        "This one was not processed; retry it."
                    )
                self._condition.wait(timeout_seconds)
            self._free_slots -= 1
            start_time = time.monotonic()
            self._start_times.setdefault(catalog_name, []).append(start_time)
        try:
            yield
        finally:
            with self._condition:
                self._free_slots += 1
                self._start_times[catalog_name].remove(start_time)
                if not self._start_times[catalog_name]:
                    del self._start_times[catalog_name]
                self._condition.notify_all()
