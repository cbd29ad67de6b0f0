"""Queries that delete a user, expired events or a whole catalog. Cutoffs are microseconds since the epoch."""

from collections.abc import Sequence
from typing import NamedTuple

from edgewise.schemas.catalog_settings import Policy
from edgewise.storage.batches import BATCH_SIZE, split_batches
from edgewise.storage.connection import CatalogTransaction, GraphStore
from edgewise.storage.graph.tombstones import compute_tombstone_id
from edgewise.storage.registry.catalogs import build_slug


class RetentionState(NamedTuple):
    """A catalog's retention period and how far it has been applied.

    Attributes:
        oldest_event_time: The time of the oldest timed event in microseconds, or None if there is none.
        last_cutoff: The cutoff of the previous run, or 0. No untimed event was ingested before it.
    """

    catalog_name: str
    retention_days: float
    oldest_event_time: int | None
    last_cutoff: int


def erase_user(transaction: CatalogTransaction, user_id: str, max_restarts: int) -> bool:
    """Create a tombstone, anonymize the user's node, and return whether the user existed.

    A running training job is requeued unless it has already been restarted `max_restarts` times.
    """
    digest = compute_tombstone_id(transaction, user_id)
    records = transaction.run(
        "graph/erasure/erase_user", user_id=user_id, digest=digest, max_restarts=max_restarts
    )
    return records[0]["user_exists"]


def readmit_user(transaction: CatalogTransaction, user_id: str) -> None:
    """Replace the user's tombstone with an erasure record."""
    transaction.run("graph/erasure/readmit_user", digest=compute_tombstone_id(transaction, user_id))


def list_retention_states(store: GraphStore) -> list[RetentionState]:
    """Return the state of each catalog that has a retention period."""
    states = []
    for name, policy, oldest_event_time, last_cutoff in store.run("graph/erasure/list_retention_policies"):
        if retention_days := Policy.model_validate_json(policy).retention_days:
            states.append(RetentionState(name, retention_days, oldest_event_time, last_cutoff))
    return states


def find_users_with_expired_events(store: GraphStore, catalog_name: str, cutoff: int) -> list[str]:
    """Return a bounded number of the users with a timed event or an impression before `cutoff`."""
    records = store.run(
        "graph/erasure/find_users_with_expired_events",
        catalog=catalog_name,
        cutoff_millis=cutoff // 1000,
        limit=50 * BATCH_SIZE,
    )
    return records[0]["user_ids"]


def find_users_with_expired_untimed_events(store: GraphStore, catalog_name: str, cutoff: int) -> list[str]:
    """Return all users with an untimed event whose ingestion time is missing or before `cutoff`."""
    records = store.run(
        "graph/erasure/find_users_with_expired_untimed_events",
        catalog=catalog_name,
        cutoff_millis=cutoff // 1000,
    )
    return records[0]["user_ids"]


def delete_expired_events(transaction: CatalogTransaction, user_ids: Sequence[str], cutoff: int) -> None:
    """Delete the users' events and impressions before `cutoff`, and the users who have none left."""
    transaction.run("graph/erasure/delete_expired_events", user_ids=user_ids, cutoff_millis=cutoff // 1000)


def record_retention_cutoff(transaction: CatalogTransaction, cutoff: int) -> None:
    """Record that the catalog has no events before `cutoff`."""
    changes = {"retention_cutoff": cutoff}
    if transaction.catalog_properties.get("oldest", cutoff) < cutoff:
        changes["oldest"] = cutoff
    transaction.run("registry/catalogs/update_catalog", changes=changes)


def drop_catalog(transaction: CatalogTransaction) -> None:
    """Mark the catalog as unready, which hides it and reserves its name, and cancel its jobs."""
    transaction.run("graph/erasure/drop_catalog")


def is_catalog_unready(store: GraphStore, catalog_name: str) -> bool:
    """Return whether a drop or a restore of the catalog is running or was interrupted."""
    return store.run("graph/erasure/is_catalog_unready", catalog=catalog_name)[0]["is_unready"]


def list_element_ids(store: GraphStore, catalog_name: str) -> list[str]:
    """Return the element ids of all nodes of a catalog, except its drop jobs."""
    return store.run("graph/datasets/list_nodes", catalog=catalog_name)[0][0]


def delete_unready_catalog(store: GraphStore, catalog_name: str) -> None:
    """Delete an unready catalog's indexes and nodes, and release its name. Other catalogs are unaffected."""
    if not is_catalog_unready(store, catalog_name):
        return
    index_prefix = f"ew_{build_slug(catalog_name)}_"
    for (index_name,) in store.run("indexes/list_indexes_by_prefix", prefix=index_prefix):
        store.drop_index(index_name)
    for element_ids in split_batches(list_element_ids(store, catalog_name)):
        parameters = {"catalog": catalog_name, "element_ids": element_ids}
        # Edges are deleted separately, so that a high-degree node does not make one transaction too large.
        while store.run("graph/erasure/delete_catalog_edges", limit=5 * BATCH_SIZE, **parameters)[0]["count"]:
            pass
        store.run("graph/erasure/delete_catalog_nodes", **parameters)
    store.run("graph/erasure/release_catalog_name", catalog=catalog_name)
