"""Converts event rows from a query to columns, which can be classified as feedback."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from edgewise.data import TimestampArray
from edgewise.data.feedback import Feedback, classify_feedback
from edgewise.storage.registry.catalogs import Catalog


class EventColumns(NamedTuple):
    """Events in history order: untimed events first, then by time.

    Attributes:
        item_ids: The item id of each event.
        types: The type of each event.
        weights: Shape `(event_count,)`. NaN for an event without a weight.
        times: Shape `(event_count,)`. Seconds since the epoch, with NaN for an untimed event.
    """

    item_ids: list[str]
    types: list[str]
    weights: TimestampArray
    times: TimestampArray

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[Any]]) -> EventColumns:
        """Build the columns from rows that start with the item id, type, weight and time in milliseconds."""
        columns = list(zip(*rows, strict=True))[:4] if rows else [()] * 4
        item_ids, event_types, weights, times_ms = columns
        return cls(
            list(item_ids),
            [event_type or "" for event_type in event_types],
            np.array(weights, float),
            np.array(times_ms, float) / 1000,
        )

    def concatenate(self, later: EventColumns) -> EventColumns | None:
        """Return these events followed by `later`, or None if the result would not be in history order."""
        if not later.item_ids:
            return self
        if not (np.isnan(self.times[-1]) or later.times[0] > self.times[-1]):
            return None
        return EventColumns(
            self.item_ids + later.item_ids,
            self.types + later.types,
            np.concatenate([self.weights, later.weights]),
            np.concatenate([self.times, later.times]),
        )

    def select_before(self, timestamp: float | None) -> EventColumns:
        """Return the untimed events and those before `timestamp`, in seconds. None selects all events."""
        if timestamp is None:
            return self
        end = len(self.item_ids) - int((self.times >= round(timestamp * 1000) / 1000).sum())
        return EventColumns(self.item_ids[:end], self.types[:end], self.weights[:end], self.times[:end])

    def classify(
        self, catalog: Catalog, now: float | None = None, pair_keys: Sequence[Any] | None = None
    ) -> Feedback:
        """Classify the events as feedback under the catalog's policy.

        Args:
            catalog: The catalog that the events belong to.
            now: The reference time for decay, in seconds.
            pair_keys: A key for the (user, item) pair of each event. Required for events of several users.
        """
        keys = np.array(self.item_ids if pair_keys is None else pair_keys, object)
        return classify_feedback(catalog.policy, now, keys, self.types, self.weights, self.times)
