"""Stores impressions and their clicks, and derives events from the user histories in an impression log."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from edgewise.data.histories import find_unrecorded_items
from edgewise.errors import InvalidInput
from edgewise.schemas.limits import DEFAULT_EVENT_TYPE
from edgewise.storage.batches import split_batches
from edgewise.storage.connection import CatalogTransaction, GraphStore
from edgewise.storage.graph import event_times, events, tombstones
from edgewise.storage.graph.event_identity import Event


class Impression(NamedTuple):
    """A list of items that was shown to a user.

    Attributes:
        at: Microseconds since the epoch.
        shown: The ids of the items in the list.
        clicked: The ids of the items that the user clicked.
        history: The user's earlier items, oldest first, if the log includes them.
    """

    id: str
    user: str
    at: int
    shown: list[str]
    clicked: list[str]
    history: list[str] | None = None


def write_impressions(
    transaction: CatalogTransaction, impressions: Sequence[Impression]
) -> tuple[int, events.EventWriteResult]:
    """Store impressions, and their clicks as events. An impression that is sent again can only gain clicks.

    Returns:
        The number of new impressions, and the result of writing the clicks.

    Raises:
        InvalidInput: An impression id is already used with another user or other shown items.
    """
    erased_users = tombstones.find_erased_users(transaction, (impression.user for impression in impressions))
    merged = _merge_by_id(impression for impression in impressions if impression.user not in erased_users)
    rows = [
        (
            impression.id,
            impression.user,
            events.encode_time(impression.at),
            impression.shown,
            impression.clicked,
        )
        for impression in merged
    ]
    if conflicts := transaction.run("graph/impressions/find_conflicting_impressions", impressions=rows):
        raise _build_id_conflict_error(conflicts[0]["id"])
    ((created_count,),) = transaction.run(
        "graph/impressions/create_impressions", impressions=rows, seq=transaction.sequence_number
    )
    newest_first = sorted(merged, key=lambda impression: -impression.at)
    first_shown_times = {
        item_id: impression.at for impression in newest_first for item_id in impression.shown
    }
    transaction.run(
        "graph/impressions/record_first_impressions",
        items=list(first_shown_times.items()),
        catalog_changes=event_times.compute_time_range(transaction, [impression.at for impression in merged]),
    )
    clicks = [
        Event(impression.user, item_id, DEFAULT_EVENT_TYPE, at=impression.at, impression=impression.id)
        for impression in merged
        for item_id in impression.clicked
    ]
    transaction.sequence_number = transaction.reserve_sequence_numbers(len(clicks))
    return created_count, events.write_events(transaction, clicks)._replace(erased_users=erased_users)


def _merge_by_id(impressions: Iterable[Impression]) -> list[Impression]:
    """Return the first impression with each id, with the distinct clicks of all that share the id."""
    merged: dict[str, Impression] = {}
    for impression in impressions:
        first = merged.setdefault(impression.id, impression)
        if (first.user, first.shown) != (impression.user, impression.shown):
            raise _build_id_conflict_error(impression.id)
        merged[first.id] = first._replace(clicked=list(dict.fromkeys(first.clicked + impression.clicked)))
    return list(merged.values())


def _build_id_conflict_error(impression_id: str) -> InvalidInput:
    return InvalidInput(
        f"The impression id {impression_id!r} is already used with another user or other shown items. "
        "Nothing was stored."
    )


def find_unrecorded_history(
    store: GraphStore, catalog_name: str, impressions: Sequence[Impression]
) -> list[Event]:
    """Return untimed events for the history entries that no stored or earlier click accounts for.

    A log repeats a user's history in every impression, and a later history can include timed clicks.
    """
    impressions_by_user: dict[str, list[Impression]] = {}
    for impression in sorted(impressions, key=lambda impression: impression.at):
        impressions_by_user.setdefault(impression.user, []).append(impression)
    unrecorded_events: list[Event] = []
    for user_ids in split_batches(list(impressions_by_user)):
        records = store.run(
            "graph/impressions/get_user_clicks", catalog=catalog_name, ids=user_ids, type=DEFAULT_EVENT_TYPE
        )
        clicks_by_user: dict[str, list[tuple[str, int | None]]] = dict(records)
        for user_id in user_ids:
            unrecorded_events += _find_unrecorded_events(
                impressions_by_user[user_id], clicks_by_user.get(user_id, [])
            )
    return unrecorded_events


def _find_unrecorded_events(
    impressions: list[Impression], stored_clicks: list[tuple[str, int | None]]
) -> Iterator[Event]:
    """Compare one user's `impressions`, oldest first, with their clicks `(item id, milliseconds or None)`."""
    untimed_counts = Counter(item_id for item_id, time_ms in stored_clicks if time_ms is None)
    timed_clicks = {(item_id, time_ms) for item_id, time_ms in stored_clicks if time_ms is not None}
    for impression in impressions:
        impression_time_ms = impression.at // 1000
        if impression.history:
            recorded_ids = list(untimed_counts.elements())
            recorded_ids += [item_id for item_id, time_ms in timed_clicks if time_ms < impression_time_ms]
            for item_id in find_unrecorded_items(recorded_ids, impression.history):
                yield Event(
                    impression.user, item_id, DEFAULT_EVENT_TYPE, repeat=untimed_counts[item_id] or None
                )
                untimed_counts[item_id] += 1
        timed_clicks.update((item_id, impression_time_ms) for item_id in impression.clicked)
