"""Stores the events that are not duplicates, as `event_identity` defines them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from edgewise.data import feedback
from edgewise.errors import Conflict
from edgewise.schemas.event_types import is_rating
from edgewise.storage.batches import WriteCacheGuard
from edgewise.storage.connection import CatalogTransaction
from edgewise.storage.graph import event_times, papers, tombstones
from edgewise.storage.graph.event_identity import Event, EventIndex, read_stored_events
from edgewise.storage.registry import catalogs, event_type_registry

#: The time, in microseconds, that sorts an untimed event before all others.
UNTIMED = -(2**62)


class EventWriteResult(NamedTuple):
    """The outcome of writing one batch of events.

    Attributes:
        stored_indices: The batch indices of the events that were stored.
        placeholders: The ids of the placeholders among the items that the write looked up.
        erased_users: The ids of the users whose events were rejected because they were erased.
    """

    stored_indices: list[int]
    placeholders: list[str]
    erased_users: set[str]

    @property
    def created_count(self) -> int:
        """The number of stored events."""
        return len(self.stored_indices)


def encode_time(time_us: int | None) -> tuple[int, int] | None:
    """Convert microseconds to `(seconds, nanoseconds)`, which the driver sends much faster than a datetime."""
    return None if time_us is None else (time_us // 1_000_000, time_us % 1_000_000 * 1000)


def write_events(transaction: CatalogTransaction, events: Sequence[Event]) -> EventWriteResult:
    """Store a single batch of events; see `EventWriter.write`."""
    return EventWriter().write(transaction, events)


class EventWriter:
    """Writes a series of batches, no two of which contain the same event.

    Node lookups and duplicate checks are most of the cost of a write. While no other transaction writes to the
    catalog, the writer therefore caches element ids, and skips the check for users who had no events before its
    first batch.
    """

    def __init__(self) -> None:
        self._cache_guard = WriteCacheGuard()
        self._clear_cache()

    def _clear_cache(self) -> None:
        #: Element ids by user id and by item id.
        self._user_nodes: dict[str, str] = {}
        self._item_nodes: dict[str, str] = {}
        #: The earliest event time that this writer has sent for each item.
        self._first_event_times: dict[str, int] = {}
        self._new_user_nodes: set[str] = set()

    def write(self, transaction: CatalogTransaction, events: Sequence[Event]) -> EventWriteResult:
        """Store the events that are neither duplicates nor from erased users.

        Args:
            transaction: The catalog's write transaction. Events are numbered from its `sequence_number` on.
            events: The batch, with `repeat` set on equal events that are all to be stored.
        """
        has_papers = transaction.catalog_properties["papers"]
        cached_count = len(self._user_nodes) + len(self._item_nodes)
        # Aliases of one paper can make different rows duplicates of each other.
        if not self._cache_guard.begin_batch(transaction, cached_count) or has_papers:
            self._clear_cache()
        erased_users = tombstones.find_erased_users(transaction, (event.user for event in events))
        batch = {index: event for index, event in enumerate(events) if event.user not in erased_users}
        if has_papers:
            paper_ids = papers.ensure_papers(transaction, [event.item for event in batch.values()])
            batch = {index: event._replace(item=paper_ids[event.item]) for index, event in batch.items()}
        last_sequence_number = transaction.sequence_number + max(batch, default=0)
        placeholders = self._ensure_nodes(transaction, list(batch.values()), last_sequence_number)
        possible_duplicates = (
            event for event in batch.values() if self._user_nodes[event.user] not in self._new_user_nodes
        )
        stored_events = read_stored_events(
            transaction, possible_duplicates, self._user_nodes, self._item_nodes
        )
        new_events = _remove_duplicates(transaction, batch, stored_events)
        if new_events:
            rows = self._encode_events(new_events, transaction.sequence_number)
            _create_events(transaction, rows, list(new_events.values()))
        self._cache_guard.end_batch(transaction)
        return EventWriteResult(list(new_events), placeholders, erased_users)

    def _ensure_nodes(
        self, transaction: CatalogTransaction, events: Sequence[Event], last_sequence_number: int
    ) -> list[str]:
        """Create or look up the uncached nodes of `events`, and reserve numbers up to `last_sequence_number`.

        Returns:
            The ids of the placeholders among the items that were looked up.
        """
        user_ids = dict.fromkeys(event.user for event in events)
        uncached_user_ids = [user_id for user_id in user_ids if user_id not in self._user_nodes]
        earlier_times: dict[str, int] = {}
        for event in events:
            time_us = UNTIMED if event.at is None else event.at
            if time_us < self._first_event_times.get(event.item, -UNTIMED):
                self._first_event_times[event.item] = time_us
                earlier_times[event.item] = time_us
        reserved_until = transaction.catalog_properties["seq"]
        if not (uncached_user_ids or earlier_times or last_sequence_number > reserved_until):
            return []
        reserved_until = max(last_sequence_number, reserved_until)
        transaction.catalog_properties["seq"] = reserved_until
        ((user_rows, item_rows),) = transaction.run(
            "graph/events/ensure_event_nodes",
            users=uncached_user_ids,
            items=list(earlier_times.items()),
            seq=transaction.sequence_number,
            last_seq=reserved_until,
            **transaction.get_new_item_parameters(),
        )
        self._user_nodes |= {user_id: node for user_id, node, _ in user_rows}
        self._item_nodes |= {item_id: node for item_id, node, _ in item_rows}
        self._new_user_nodes |= {node for _, node, is_new in user_rows if is_new}
        return [item_id for item_id, _, is_placeholder in item_rows if is_placeholder]

    def _encode_events(self, events: dict[int, Event], first_sequence_number: int) -> list[tuple[Any, ...]]:
        """Return the `$events` rows of `create_events.cypher` for `events`, which are keyed by batch index."""
        return [
            (
                self._user_nodes[user_id],
                self._item_nodes[item_id],
                first_sequence_number + index,
                event_type,
                weight,
                encode_time(time_us),
                repeat,
                event_id,
                impression_id,
            )
            for index, (
                user_id,
                item_id,
                event_type,
                weight,
                time_us,
                repeat,
                event_id,
                impression_id,
                _,
            ) in events.items()
        ]


def _remove_duplicates(
    transaction: CatalogTransaction, batch: dict[int, Event], stored_events: dict[str, Event]
) -> dict[int, Event]:
    """Return the new events of `batch`. A duplicate that did not match by id updates its original's weight."""
    known_events = EventIndex()
    for element_id, event in stored_events.items():
        known_events.add(event, element_id)
    new_events: dict[int, Event] = {}
    new_weights: dict[str, float] = {}
    for index, event in batch.items():
        if (match := known_events.find_original(event)) is None:
            known_events.add(event, index)
            new_events[index] = event
            continue
        reference, matched_by_id = match
        if matched_by_id or event.weight is None:
            continue
        if isinstance(reference, int):
            new_events[reference] = new_events[reference]._replace(weight=event.weight)
        else:
            new_weights[reference] = event.weight
    weight_changes = [
        (element_id, weight)
        for element_id, weight in new_weights.items()
        if weight != stored_events[element_id].weight
    ]
    if weight_changes:
        transaction.run(
            "graph/events/reweight_events", events=weight_changes, seq=transaction.sequence_number
        )
    return new_events


def _create_events(transaction: CatalogTransaction, rows: Sequence[object], events: Sequence[Event]) -> None:
    """Store the encoded `rows` of `events`, and update the catalog's statistics."""
    properties = transaction.catalog_properties
    ratings = (event.weight for event in events if event.weight is not None and is_rating(event.type))
    rating_counts = feedback.add_rating_counts(properties["ratings"], ratings)
    catalog_changes = {
        "events": properties["events"] + len(events),
        "ratings": rating_counts,
        **event_type_registry.merge_event_types(properties, (event.type for event in events)),
        **event_times.compute_time_range(transaction, [event.at for event in events if event.at is not None]),
    }
    ((created_count,),) = transaction.run(
        "graph/events/create_events", events=rows, catalog_changes=catalog_changes
    )
    if created_count != len(rows):
        raise Conflict("A Cypher query deleted users or items during the load. Run the load again.")
    transaction.catalog_properties = properties | catalog_changes
    rating_scale = feedback.infer_rating_scale(rating_counts)
    if rating_scale != properties["rating_scale"]:
        transaction.run("registry/catalogs/update_catalog", changes={"rating_scale": rating_scale})
    if catalogs.should_count_transitions(properties):
        transaction.run("graph/transitions/mark_pending_users", ids=list({event.user for event in events}))
