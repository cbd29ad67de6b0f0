"""Erases and readmits users, and drops catalogs."""

from functools import partial

from edgewise.storage.connection import CatalogTransaction, GraphStore
from edgewise.storage.graph import erasure, event_times, items, transitions
from edgewise.storage.registry import catalogs, jobs

#: An erasure restarts a running training job at most this often, so that frequent erasures cannot starve it.
_MAX_TRAINING_RESTARTS = 2


def erase_user(store: GraphStore, catalog_name: str, user_id: str) -> bool:
    """Delete a user's data and reject their events from now on.

    Returns:
        Whether the catalog had the user. Later events are rejected in either case.
    """

    def erase_in_transaction(transaction: CatalogTransaction) -> bool:
        event_times.invalidate_newest_time_for_user(transaction, user_id)
        if catalogs.should_count_transitions(transaction.catalog_properties):
            transitions.delete_user_events(transaction, [user_id], before=None)
        user_exists = erasure.erase_user(transaction, user_id, _MAX_TRAINING_RESTARTS)
        if user_exists:
            # This job completes the erasure if the process dies before the synchronous purge below.
            jobs.create_job(transaction, "purge", sent_at=None)
        return user_exists

    user_exists = store.run_locked_transaction(catalog_name, erase_in_transaction)
    if user_exists:
        items.purge_deleted_nodes(store, catalog_name)
        event_times.repair_newest_time(store, catalog_name)
    return user_exists


def readmit_user(store: GraphStore, catalog_name: str, user_id: str) -> None:
    """Accept the events of an erased user again."""
    store.run_locked_transaction(catalog_name, partial(erasure.readmit_user, user_id=user_id))


def drop_catalog(store: GraphStore, catalog_name: str) -> jobs.Job:
    """Hide a catalog from all requests, and create the job that deletes its data."""

    def drop_in_transaction(transaction: CatalogTransaction) -> jobs.Job:
        erasure.drop_catalog(transaction)
        return jobs.create_job(transaction, "drop")

    if erasure.is_catalog_unready(store, catalog_name):
        return jobs.create_job(store, "drop", catalog=catalog_name)
    return store.run_locked_transaction(catalog_name, drop_in_transaction)
