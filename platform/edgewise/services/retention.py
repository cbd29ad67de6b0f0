"""Deletes the events that are older than their catalog's retention period."""

import time
from collections.abc import Sequence
from functools import partial

from edgewise.schemas.catalog_settings import SECONDS_PER_DAY
from edgewise.storage import transaction_logs
from edgewise.storage.batches import split_batches
from edgewise.storage.connection import CatalogTransaction, GraphStore
from edgewise.storage.graph import erasure, transitions
from edgewise.storage.registry import catalogs

_USERS_PER_TRANSACTION = 100
#: A catalog is scanned once its oldest event is overdue by 1% of the retention period, or by this much.
_MAX_GRACE_SECONDS = 3600


def apply_retention(store: GraphStore) -> None:
    """Delete the expired events, and the users left without events, in every overdue catalog."""
    for state in erasure.list_retention_states(store):
        retention_seconds = state.retention_days * SECONDS_PER_DAY
        grace_seconds = min(_MAX_GRACE_SECONDS, retention_seconds / 100)
        cutoff_seconds = time.time() - retention_seconds
        earliest_time = state.last_cutoff
        if state.oldest_event_time is not None:
            earliest_time = min(earliest_time, state.oldest_event_time)
        if earliest_time / 1e6 < cutoff_seconds - grace_seconds:
            _delete_events_before(store, state.catalog_name, round(cutoff_seconds * 1e6))


def _delete_events_before(store: GraphStore, catalog_name: str, cutoff: int) -> None:
    """Delete a catalog's events before `cutoff`, in microseconds since the epoch."""

    def delete_batch(transaction: CatalogTransaction, user_ids: Sequence[str]) -> None:
        if catalogs.should_count_transitions(transaction.catalog_properties):
            transitions.delete_user_events(transaction, list(user_ids), cutoff)
        erasure.delete_expired_events(transaction, user_ids, cutoff)

    def delete_for_users(user_ids: Sequence[str]) -> None:
        for batch in split_batches(user_ids, _USERS_PER_TRANSACTION):
            store.run_locked_transaction(catalog_name, partial(delete_batch, user_ids=batch))

    while user_ids := erasure.find_users_with_expired_events(store, catalog_name, cutoff):
        delete_for_users(user_ids)
    delete_for_users(erasure.find_users_with_expired_untimed_events(store, catalog_name, cutoff))
    transaction_logs.request_rotation(store)
    store.run_locked_transaction(catalog_name, partial(erasure.record_retention_cutoff, cutoff=cutoff))
