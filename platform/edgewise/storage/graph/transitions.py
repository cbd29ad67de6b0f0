"""Maintains the `FOLLOWED_BY` and `READ_WITH` counts incrementally, equal to a recount of all positive events.

The whole history of a user with new events is recounted, and the difference from the user's previous count is
added to the edges in the same transaction. Events may therefore arrive late, repeatedly or in any order.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, compress

import numpy as np
from neo4j import Record
from scipy.sparse import csr_array

from edgewise.data import BoolArray, IndexArray, Vocabulary, build_binary_matrix
from edgewise.data.feedback import classify_feedback
from edgewise.data.transitions import count_entity_transitions, count_item_transitions
from edgewise.scoring.transitions import NEIGHBOR_COUNT
from edgewise.storage.batches import run_in_batches, run_until_exhausted
from edgewise.storage.connection import CatalogTransaction, GraphStore
from edgewise.storage.registry import catalogs

_USERS_PER_BATCH = 60


def reconcile_state(store: GraphStore, catalog_name: str) -> None:
    """Advance a catalog's transition state until it matches the setting. Concurrent and repeated calls are safe.

    Without a state, the stored counts are invalid: counting was just disabled, or the catalog comes from a backup
    or an earlier release. The counts are deleted, which leads to `off`. In `starting`, all users are marked for a
    recount, which leads to `on`.
    """
    state = store.run_locked_transaction(catalog_name, partial(_advance_state, completed_state="nothing"))
    while state not in ("on", "off"):
        user_ids = store.run("graph/datasets/list_users", catalog=catalog_name)[0]["ids"]
        if state is None:
            run_until_exhausted(store, catalog_name, "graph/transitions/delete_transitions")
            run_in_batches(store, catalog_name, "graph/transitions/reset_counted_events", user_ids)
        else:
            run_in_batches(store, catalog_name, "graph/transitions/mark_pending_users", user_ids)
        state = store.run_locked_transaction(catalog_name, partial(_advance_state, completed_state=state))


def _advance_state(transaction: CatalogTransaction, completed_state: str | None) -> str | None:
    """Store and return the next transition state, given that the step for `completed_state` has finished."""
    previous_state = transaction.catalog_properties.get("transition_state")
    state = previous_state
    if state == completed_state:
        state = "on" if state else "off"
    if catalogs.are_transitions_enabled(transaction.catalog_properties):
        state = "starting" if state == "off" else state
    elif state != "off":
        state = None
    if state != previous_state:
        transaction.run("registry/catalogs/update_catalog", changes={"transition_state": state})
    return state


def count_pending_batch(store: GraphStore, catalog_name: str) -> bool:
    """Recount one batch of the users who have new events, and return whether more users may be pending."""
    return store.run_locked_transaction(catalog_name, _recount_users, reserve=1)


def count_all_pending(store: GraphStore, catalog_name: str) -> None:
    """Recount all users who have new events."""
    while count_pending_batch(store, catalog_name):
        pass


def recount_users_of_deleted_items(store: GraphStore, catalog_name: str) -> None:
    """Recount the users who have events on deleted items, without those events."""
    user_ids = store.run("graph/transitions/find_users_of_deleted_items", catalog=catalog_name)[0]["ids"]
    run_in_batches(store, catalog_name, "graph/transitions/mark_pending_users", user_ids)
    count_all_pending(store, catalog_name)


def delete_user_events(transaction: CatalogTransaction, user_ids: Sequence[str], before: int | None) -> None:
    """Delete events of `user_ids` and subtract them from the counts, if the catalog counts transitions.

    Args:
        transaction: The catalog's write transaction.
        user_ids: The users whose events are deleted.
        before: Only events before this time, in microseconds, are deleted. None deletes all.
    """
    before_ms = None if before is None else before // 1000
    _recount_users(transaction, pending_limit=0, user_ids=user_ids, delete_before_ms=before_ms)


def _recount_users(
    transaction: CatalogTransaction,
    pending_limit: int = _USERS_PER_BATCH,
    user_ids: Sequence[str] = (),
    delete_before_ms: int | None = None,
) -> bool:
    """Recount up to `pending_limit` pending users and `user_ids`, and return whether that was a full batch."""
    if not catalogs.should_count_transitions(transaction.catalog_properties):
        return False
    records = transaction.run(
        "graph/transitions/claim_pending_users",
        limit=pending_limit,
        ids=user_ids,
        before=delete_before_ms,
        seq=transaction.sequence_number,
    )
    if any(record["events"] for record in records):
        _update_counts(transaction, records)
    return len(records) == _USERS_PER_BATCH


def _update_counts(transaction: CatalogTransaction, records: list[Record]) -> None:
    """Add the difference between the current and previous transitions of the users in `records` to the edges."""
    histories = [record["events"] for record in records]
    item_nodes, seconds, predates_last_count, retained_flags, event_types, weights, sequence_numbers = zip(
        *chain.from_iterable(histories), strict=True
    )
    items = Vocabulary(list(dict.fromkeys(item_nodes)))
    user_indices = _build_group_indices(histories)
    item_indices = items.get_indices(item_nodes)
    timestamps = np.array(seconds, np.float64)
    is_retained = np.array(retained_flags)
    pair_keys = user_indices * np.int64(len(items)) + item_indices
    feedback = classify_feedback(
        catalogs.parse_policy(transaction.catalog_properties),
        None,
        pair_keys[is_retained],
        [event_type or "" for event_type in compress(event_types, retained_flags)],
        np.array(weights, float)[is_retained],
        timestamps[is_retained],
    )
    is_positive = is_retained.copy()
    is_positive[is_retained] = feedback.liked
    was_excluded = _replace_excluded_events(
        transaction, records, np.array(sequence_numbers), is_retained & ~is_positive
    )
    was_counted = np.array(predates_last_count) & ~was_excluded

    def count_transitions(mask: BoolArray) -> csr_array:
        return count_item_transitions(user_indices[mask], item_indices[mask], timestamps[mask], len(items))

    count_changes = count_transitions(is_positive) - count_transitions(was_counted)
    if not count_changes.nnz:
        return
    _add_counts(transaction, "graph/transitions/add_item_transitions", count_changes, items)
    changed_indices = np.union1d(*count_changes.nonzero())
    entity_lists = _fetch_item_entities(transaction, [items.ids[index] for index in changed_indices])
    _update_entity_counts(
        transaction,
        count_changes[changed_indices][:, changed_indices],
        entity_lists,
        [[]] * len(entity_lists),
    )


def _build_group_indices(groups: Sequence[Sequence[object]]) -> IndexArray:
    """Return the index of its group for each element of the concatenated `groups`."""
    return np.repeat(np.arange(len(groups), dtype=np.int32), list(map(len, groups)))


def _replace_excluded_events(
    transaction: CatalogTransaction,
    records: Sequence[Record],
    sequence_numbers: np.ndarray,
    is_excluded: BoolArray,
) -> BoolArray:
    """Store which events this count excludes, and return a mask of those that the previous count excluded.

    The previous exclusions cannot be derived again, because a later event or a new weight changes how an event is
    classified.
    """
    was_excluded = np.zeros(len(sequence_numbers), bool)
    changes = []
    start = 0
    for user_id, previous_exclusions, events in records:
        user_slice = slice(start, start + len(events))
        was_excluded[user_slice] = np.isin(sequence_numbers[user_slice], previous_exclusions)
        exclusions = sequence_numbers[user_slice][is_excluded[user_slice]].tolist()
        if exclusions != previous_exclusions:
            changes.append((user_id, exclusions or None))
        start = user_slice.stop
    if changes:
        transaction.run("graph/transitions/set_excluded_events", users=changes)
    return was_excluded


@contextmanager
def track_mention_changes(transaction: CatalogTransaction, item_ids: Sequence[str]) -> Iterator[None]:
    """Update the entity transition counts for the changes that the `with` block makes to the items' mentions."""
    edges = []
    if catalogs.should_count_transitions(transaction.catalog_properties):
        edges = transaction.run("graph/transitions/get_item_transitions", ids=item_ids)
    if not edges:
        yield
        return
    sources, targets, counts = zip(*edges, strict=True)
    items = Vocabulary(list(dict.fromkeys(sources + targets)))
    previous_entities = _fetch_item_entities(transaction, items.ids)
    yield
    coordinates = items.get_indices(sources), items.get_indices(targets)
    item_transitions = csr_array((counts, coordinates), (len(items), len(items)), np.float32)
    _update_entity_counts(
        transaction, item_transitions, _fetch_item_entities(transaction, items.ids), previous_entities
    )


def _fetch_item_entities(transaction: CatalogTransaction, element_ids: Sequence[str]) -> list[list[str]]:
    records = transaction.run("graph/transitions/get_item_entities", nodes=element_ids)
    return [entity_ids for (entity_ids,) in records]


def _update_entity_counts(
    transaction: CatalogTransaction,
    item_transitions: csr_array,
    added_entities: list[list[str]],
    removed_entities: list[list[str]],
) -> None:
    """Add the entity transitions that `added_entities` imply, and subtract those of `removed_entities`.

    Args:
        transaction: The catalog's write transaction.
        item_transitions: Shape `(item_count, item_count)`. Transition counts, or changes to them.
        added_entities: The entity ids of each item.
        removed_entities: The entity ids of each item.
    """
    entities = Vocabulary(list(dict.fromkeys(chain(*added_entities, *removed_entities))))
    if not len(entities):
        return

    def count_transitions(entity_lists: list[list[str]]) -> csr_array:
        item_entities = build_binary_matrix(
            _build_group_indices(entity_lists),
            entities.get_indices(chain(*entity_lists)),
            (len(entity_lists), len(entities)),
        )
        return count_entity_transitions(item_transitions, item_entities)

    count_changes = count_transitions(added_entities) - count_transitions(removed_entities)
    _add_counts(transaction, "graph/transitions/add_entity_transitions", count_changes, entities)


def _add_counts(
    transaction: CatalogTransaction, query_name: str, count_changes: csr_array, nodes: Vocabulary
) -> None:
    entries = count_changes.tocoo()
    rows = [
        (nodes.ids[source_index], nodes.ids[target_index], int(change))
        for source_index, target_index, change in zip(*entries.coords, entries.data, strict=True)
    ]
    if rows:
        revision = transaction.reserve_sequence_numbers(1)
        transaction.run(query_name, changes=rows, seq=revision)
        transaction.run("registry/catalogs/update_catalog", changes={"transitions": revision})


def fetch_changed_neighbors(
    store: GraphStore, catalog_name: str, after: int
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Fetch the most frequent neighbors of the nodes whose transitions changed after the revision `after`.

    Returns:
        The predecessors by item id, and the neighbors in either direction by entity id. Each list has up to
        `NEIGHBOR_COUNT` ids, by descending count.
    """
    parameters = {"catalog": catalog_name, "after": after, "limit": NEIGHBOR_COUNT}
    item_neighbors: dict[str, list[str]] = dict(
        store.run("graph/transitions/get_changed_predecessors", **parameters)
    )
    entity_neighbors: dict[str, list[str]] = dict(
        store.run("graph/transitions/get_changed_entity_transitions", **parameters)
    )
    return item_neighbors, entity_neighbors


def fetch_next_items(
    store: GraphStore, catalog_name: str, item_id: str, min_users: int, limit: int
) -> dict[str, float]:
    """Return the user counts of up to `limit` items that directly follow `item_id` for at least `min_users` users."""
    records = store.run(
        "graph/transitions/get_next_items", catalog=catalog_name, id=item_id, min_users=min_users, limit=limit
    )
    return dict(records)
