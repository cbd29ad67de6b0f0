"""Reads the clicks and impressions since a given write, for scorers that track recent item activity."""

from collections import defaultdict
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from edgewise.data import Activity, TimestampArray, Vocabulary
from edgewise.data.influence import MAX_DAILY_IMPRESSIONS, select_within_daily_limits
from edgewise.schemas.catalog_settings import SECONDS_PER_DAY
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph.event_columns import EventColumns
from edgewise.storage.registry.catalogs import Catalog

#: A process that lags by more writes than this skips the older ones, because only recent activity matters.
_MAX_BACKLOG_WRITES = 200_000


class ActivityRecords(NamedTuple):
    """The columns of an `Activity`, with item ids instead of indices.

    Attributes:
        item_ids: The item id of each record.
        times: Shape `(record_count,)`, in seconds since the epoch.
        kinds: Shape `(record_count,)`. `Activity.INTERACTED` or `Activity.SHOWN`.
        ids_with_item_record: The ids of the items that are known to have an item record.
    """

    item_ids: list[str]
    times: TimestampArray
    kinds: np.ndarray
    ids_with_item_record: set[str]


class _ActivityEntry(NamedTuple):
    user_id: str
    item_id: str
    timestamp: float
    kind: int


def fetch_activity_since(store: GraphStore, catalog: Catalog, after: int) -> ActivityRecords:
    """Read the clicks and impressions that are within their users' daily limits.

    Args:
        store: The database.
        catalog: The catalog, whose watermark is the last write to read.
        after: The sequence number of the last write that the caller has processed.
    """
    until = catalog.watermark.sequence_number
    after = max(after, until - _MAX_BACKLOG_WRITES)
    ((event_rows, impression_rows),) = store.run(
        "graph/activity/get_activity", catalog=catalog.name, after=after, until=until
    )
    entries = _select_clicks(catalog, event_rows)
    entries += [
        _ActivityEntry(user_id, item_id, time_ms / 1000, Activity.SHOWN)
        for item_ids, time_ms, user_id in impression_rows
        for item_id in dict.fromkeys(item_ids)
    ]
    if entries:
        entries = _apply_daily_limits(_fetch_earlier_entries(store, catalog, after, entries), entries)
    # A future time would decay the activity of all other items to zero.
    newest_event_time = catalog.watermark.newest_event_time
    max_timestamp = np.inf if newest_event_time is None else newest_event_time / 1e6
    return ActivityRecords(
        [entry.item_id for entry in entries],
        np.minimum([entry.timestamp for entry in entries], max_timestamp, dtype=float),
        np.array([entry.kind for entry in entries], np.int8),
        {item_id for item_id, *_, has_item_record in event_rows if has_item_record},
    )


def _select_clicks(catalog: Catalog, event_rows: list[list[Any]]) -> list[_ActivityEntry]:
    # Each event is classified on its own, so that the result does not depend on how the reads split the writes.
    feedback = EventColumns.from_rows(event_rows).classify(catalog, pair_keys=range(len(event_rows)))
    return [
        _ActivityEntry(user_id, item_id, time_ms / 1000, Activity.INTERACTED)
        for item_id, _, _, time_ms, user_id, *_ in compress(event_rows, feedback.strengths > 0)
    ]


def _fetch_earlier_entries(
    store: GraphStore, catalog: Catalog, after: int, entries: list[_ActivityEntry]
) -> list[_ActivityEntry]:
    """Read the activity up to the write `after` that shares daily limits with `entries`."""
    items_by_user = defaultdict[str, set[str]](set)
    days_by_user = defaultdict[str, set[int]](set)
    for entry in entries:
        items_by_user[entry.user_id].add(entry.item_id)
        days_by_user[entry.user_id].add(int(entry.timestamp // SECONDS_PER_DAY))
    user_rows = [
        (user_id, list(items_by_user[user_id]), min(days), max(days))
        for user_id, days in days_by_user.items()
    ]
    ((event_rows, impression_counts),) = store.run(
        "graph/activity/get_earlier_activity", catalog=catalog.name, after=after, users=user_rows
    )
    return _select_clicks(catalog, event_rows) + [
        _ActivityEntry(user_id, item_id, time_ms / 1000, Activity.SHOWN)
        for item_id, time_ms, user_id, count in impression_counts
        for _ in range(min(count, MAX_DAILY_IMPRESSIONS))
    ]


def _apply_daily_limits(
    earlier_entries: list[_ActivityEntry], entries: list[_ActivityEntry]
) -> list[_ActivityEntry]:
    user_ids, item_ids, timestamps, kinds = zip(*earlier_entries, *entries, strict=True)
    user_indices = Vocabulary(list(dict.fromkeys(user_ids))).get_indices(user_ids)
    item_indices = Vocabulary(list(dict.fromkeys(item_ids))).get_indices(item_ids)
    activity = Activity(item_indices, np.array(timestamps), np.array(kinds))
    is_within_limits = select_within_daily_limits(user_indices, activity)
    return list(compress(entries, is_within_limits[len(earlier_entries) :]))
