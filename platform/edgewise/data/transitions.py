"""Item-to-item transition counts, computed identically for training and for the stored `FOLLOWED_BY` edges."""

import numpy as np
from scipy.sparse import csr_array

from edgewise.data.arrays import IndexArray, TimestampArray

#: More events of one user at one timestamp indicate a bulk import, which has no meaningful order.
_MAX_BASKET_SIZE = 10


def count_item_transitions(
    user_indices: IndexArray, item_indices: IndexArray, times: TimestampArray, item_count: int
) -> csr_array:
    """Count the distinct users who interacted with one item directly after another, without self-loops.

    The events of one user at one timestamp form an unordered basket. Each of its items follows every item of
    the previous basket, so the counts do not depend on the order in which the events arrived.

    Args:
        user_indices: (event_count,), sorted. Each user's events are in history order.
        item_indices: (event_count,).
        times: (event_count,), with NaN for an untimed event.
        item_count: The size of the item vocabulary.

    Returns:
        (item_count, item_count), with the earlier item as the row and the later item as the column.
    """
    shape = item_count, item_count
    if not len(item_indices):
        return csr_array(shape, dtype=np.float32)
    starts_basket = np.r_[True, (user_indices[1:] != user_indices[:-1]) | (times[1:] != times[:-1])]
    # A column is a (user, item) pair, so that the product has one entry per user and transition.
    pair_keys, pair_indices = np.unique(
        user_indices * np.int64(item_count) + item_indices, return_inverse=True
    )
    baskets = csr_array(
        (np.ones(len(item_indices), np.float32), (starts_basket.cumsum() - 1, pair_indices)),
        (starts_basket.sum(), len(pair_keys)),
    )
    basket_users = user_indices[starts_basket]
    is_small = np.diff(baskets.indptr) <= _MAX_BASKET_SIZE
    earlier_baskets = np.flatnonzero((basket_users[1:] == basket_users[:-1]) & is_small[1:] & is_small[:-1])
    source_pairs, target_pairs = (baskets[earlier_baskets].T @ baskets[earlier_baskets + 1]).nonzero()
    sources = pair_keys[source_pairs] % item_count
    targets = pair_keys[target_pairs] % item_count
    return remove_self_loops(csr_array((np.ones(len(sources), np.float32), (sources, targets)), shape))


def count_entity_transitions(item_transitions: csr_array, item_entities: csr_array) -> csr_array:
    """Add each item transition's count to every pair of an earlier and a later item's entities.

    Args:
        item_transitions: (item_count, item_count).
        item_entities: (item_count, entity_count), binary.

    Returns:
        (entity_count, entity_count), without self-loops.
    """
    return remove_self_loops(item_entities.T @ item_transitions @ item_entities)


def remove_self_loops(matrix: csr_array) -> csr_array:
    """Return a copy of a square matrix without its diagonal and without explicit zeros."""
    entries = matrix.tocoo()
    mask = (entries.row != entries.col) & (entries.data != 0)
    return csr_array((entries.data[mask], (entries.row[mask], entries.col[mask])), entries.shape)
