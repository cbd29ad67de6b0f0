"""Occurrence numbers for identical events, within one API request or across the requests of a client call."""

from collections.abc import Hashable


class RepeatCounter:
    """Assigns occurrence numbers by the same rule as the file readers."""

    def __init__(self) -> None:
        self._next_repeats: dict[Hashable, int] = {}
        self._repeats_by_weight: dict[Hashable, int] = {}

    def assign_repeat_number(self, key: Hashable, has_id: bool, weight: Hashable, minimum: int = 0) -> int:
        """Return the occurrence number of an event, from 0.

        Args:
            key: Equal for events with the same id, user, item, type and time.
            has_id: Whether the event has an id. Such events share a number if their weights are equal.
            weight: The event's weight.
            minimum: The lowest number to assign.
        """
        if has_id and (key, weight) in self._repeats_by_weight:
            return self._repeats_by_weight[key, weight]
        repeat = max(minimum, self._next_repeats.get(key, 0))
        self._next_repeats[key] = repeat + 1
        if has_id:
            self._repeats_by_weight[key, weight] = repeat
        return repeat
