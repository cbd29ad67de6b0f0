"""Maintains a catalog's `oldest` and `newest` event times. Item ages and training windows count from `newest`.

An event dated in the future does not advance `newest`, and erased or withdrawn events no longer count for it.
"""

import time
from collections.abc import Sequence
from typing import Any

from edgewise.storage.connection import CatalogTransaction, GraphStore

#: A client's clock may be ahead by this many microseconds before its events count as future events.
_MAX_CLOCK_SKEW_US = 300 * 10**6


def _get_horizon() -> int:
    """Return the latest event time, in microseconds, that does not count as a future time."""
    return time.time_ns() // 1000 + _MAX_CLOCK_SKEW_US


def compute_time_range(transaction: CatalogTransaction, times: Sequence[int]) -> dict[str, Any]:
    """Compute the catalog properties to set when events or impressions are stored.

    Args:
        transaction: The catalog's write transaction.
        times: The times of the new records, in microseconds since 1970.

    Returns:
        The changes to `oldest`, `newest` and their bookkeeping properties.
    """
    if not times:
        return {}
    properties = transaction.catalog_properties
    horizon = _get_horizon()
    latest = max(times)
    changes: dict[str, Any] = {"oldest": min(min(times), properties.get("oldest", latest))}
    if "oldest" not in properties:
        changes["newest_verified"] = True
    candidates = [properties.get("newest")]
    if latest <= horizon:
        candidates.append(latest)
    else:
        candidates += [time_us for time_us in times if time_us <= horizon]
        # If every client's clock is ahead, `newest` must still advance: a future time counts once it has
        # passed and another future event arrives.
        pending_time = properties.get("pending_newest")
        if pending_time is None or pending_time <= horizon:
            candidates.append(pending_time)
            changes["pending_newest"] = min(time_us for time_us in times if time_us > horizon)
    if known_times := [time_us for time_us in candidates if time_us is not None]:
        changes["newest"] = max(known_times)
    return changes


def invalidate_newest_time_for_user(transaction: CatalogTransaction, user_id: str) -> None:
    """Mark `newest` for `repair_newest_time` if it depends on `user_id`. Call this before deleting their events."""
    transaction.run("graph/event_times/invalidate_newest_time", id=user_id)


def invalidate_newest_time_if_deleted(transaction: CatalogTransaction, deleted_times: Sequence[int]) -> None:
    """Mark `newest` for `repair_newest_time` if it is among `deleted_times`, in microseconds since 1970."""
    if transaction.catalog_properties.get("newest") in deleted_times:
        transaction.run("registry/catalogs/update_catalog", changes={"newest_verified": None})


def repair_newest_time(store: GraphStore, catalog_name: str | None = None) -> None:
    """Recompute `newest` where it is invalidated, or was stored by a release that counted future events.

    Args:
        store: The database.
        catalog_name: The catalog to repair, or None for all.
    """
    records = store.run("graph/event_times/list_unverified_catalogs", catalog=catalog_name)
    for name, sequence_number, erasure_count in records:
        _recompute_newest_time(store, name, sequence_number, erasure_count)


def _recompute_newest_time(
    store: GraphStore, catalog_name: str, sequence_number: int, erasure_count: int
) -> None:
    # The full scan runs without the catalog's lock; the transaction reads only what was written since.
    ((scanned_time,),) = store.run(
        "graph/event_times/get_newest_time", catalog=catalog_name, after=-1, horizon=_get_horizon()
    )

    def update_catalog(transaction: CatalogTransaction) -> None:
        ((recent_time,),) = transaction.run(
            "graph/event_times/get_newest_time", after=sequence_number, horizon=_get_horizon()
        )
        changes = {
            "newest": max(
                (time_us for time_us in (scanned_time, recent_time) if time_us is not None), default=None
            ),
            "pending_newest": None,
            "newest_verified": True if transaction.catalog_properties["erasures"] == erasure_count else None,
        }
        transaction.run("registry/catalogs/update_catalog", changes=changes)

    store.run_locked_transaction(catalog_name, update_catalog)
