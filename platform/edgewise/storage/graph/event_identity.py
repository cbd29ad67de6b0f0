"""Defines when two events are the same, and finds the duplicates in a batch in linear time.

Duplicates have the same user, item, type and `repeat`, and:

- if both have an id: the same id, and the same time if one was sent;
- otherwise: the same impression; or the same time, provided that neither has an id or one has an impression.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from edgewise.data.repeated_events import RepeatCounter
from edgewise.storage.connection import CatalogTransaction

#: A lookup by user and item can read all of the user's events. Above this many items, one scan is used instead.
_MAX_PAIR_LOOKUPS = 4


class Event(NamedTuple):
    """An event to store.

    Attributes:
        at: Microseconds since 1970, or None for an untimed event.
        repeat: The occurrence number among equal events of one file or request; None for the first.
        is_arrival_time: Whether the server assigned `at`, which then does not identify the event.
    """

    user: str
    item: str
    type: str
    weight: float | None = None
    at: int | None = None
    repeat: int | None = None
    id: str | None = None
    impression: str | None = None
    is_arrival_time: bool = False


def assign_repeat_numbers(events: Iterable[Event]) -> Iterator[Event]:
    """Set `repeat` on the equal events of one request.

    Args:
        events: The events in request order. A `repeat` that is already set is a lower bound.

    Yields:
        The same events. Those with one id share a `repeat` if their weights are equal.
    """
    counter = RepeatCounter()
    for event in events:
        if event.is_arrival_time and event.id is None and event.impression is None:
            yield event
            continue
        sent_time = None if event.is_arrival_time else event.at
        impression = None if event.id else event.impression
        key = event.user, event.item, event.type, event.id, impression or sent_time
        repeat = counter.assign_repeat_number(key, event.id is not None, event.weight, event.repeat or 0)
        yield event._replace(repeat=repeat) if repeat else event


class EventIndex:
    """A hash index of events by identity.

    Each event has a reference: its element id if it is stored, or its index in the batch.
    """

    def __init__(self) -> None:
        self._by_id: dict[Hashable, str | int] = {}
        #: For a time or an impression, one reference for each value of (has an id, has an impression).
        self._by_time: dict[Hashable, dict[tuple[bool, bool], str | int]] = {}
        self._by_impression: dict[Hashable, dict[tuple[bool, bool], str | int]] = {}

    def add(self, event: Event, reference: str | int) -> None:
        """Make `event` findable under `reference`."""
        user, item, event_type, _, time_us, repeat, event_id, impression, _ = event
        signature = event_id is not None, impression is not None
        if event_id is not None:
            self._by_id[user, item, event_type, repeat, event_id, time_us] = reference
            self._by_id[user, item, event_type, repeat, event_id, None] = reference
        if impression is not None:
            self._by_impression.setdefault((user, item, event_type, repeat, impression), {})[signature] = (
                reference
            )
        self._by_time.setdefault((user, item, event_type, repeat, time_us), {})[signature] = reference

    def find_original(self, event: Event) -> tuple[str | int, bool] | None:
        """Find the event that `event` duplicates.

        Returns:
            Its reference and whether it matched by id, or None if `event` is new.
        """
        user, item, event_type, _, time_us, repeat, event_id, impression, is_arrival_time = event
        if event_id is not None:
            reference = self._by_id.get(
                (user, item, event_type, repeat, event_id, None if is_arrival_time else time_us)
            )
            if reference is not None:
                return reference, True
        for candidates in (
            impression is not None and self._by_impression.get((user, item, event_type, repeat, impression)),
            not is_arrival_time and self._by_time.get((user, item, event_type, repeat, time_us)),
        ):
            for (has_id, has_impression), reference in candidates.items() if candidates else ():
                id_count = has_id + (event_id is not None)
                if id_count == 0 or (id_count == 1 and (has_impression or impression is not None)):
                    return reference, False
        return None


def read_stored_events(
    transaction: CatalogTransaction,
    events: Iterable[Event],
    user_nodes: dict[str, str],
    item_nodes: dict[str, str],
) -> dict[str, Event]:
    """Read the stored events that `events` may duplicate, with a bounded number of scans for each user.

    Args:
        transaction: The catalog's write transaction.
        events: The events to look up.
        user_nodes: The element id of each user id.
        item_nodes: The element id of each item id.

    Returns:
        The stored events by element id.
    """
    items_by_user: dict[str, dict[str, bool]] = defaultdict(dict)
    ids_by_node: dict[str, str] = {}
    keys: dict[str, dict[str, bool]] = {"times": {}, "ids": {}, "impressions": {}}
    for event in events:
        if event.is_arrival_time and event.id is None and event.impression is None:
            continue
        user_node = user_nodes[event.user]
        item_node = item_nodes[event.item]
        ids_by_node[user_node] = event.user
        ids_by_node[item_node] = event.item
        items_by_user[user_node][item_node] = True
        if not event.is_arrival_time:
            keys["times"]["none" if event.at is None else str(event.at)] = True
        if event.id is not None:
            keys["ids"][event.id] = True
        if event.impression is not None:
            keys["impressions"][event.impression] = True
    if not items_by_user:
        return {}
    pairs: list[tuple[str, str]] = []
    users: list[tuple[str, Any]] = []
    for user_node, items in items_by_user.items():
        if len(items) > _MAX_PAIR_LOOKUPS:
            users.append((user_node, items))
        else:
            pairs += [(user_node, item_node) for item_node in items]
    rows = transaction.run("graph/events/find_stored_events", pairs=pairs, users=users, **keys)[0]["events"]
    return {
        element_id: Event(ids_by_node[user_node], ids_by_node[item_node], *event_fields)
        for user_node, item_node, *event_fields, element_id in rows
    }
