"""Builds the co-occurrence and transition neighbor tables, in time linear in the number of events."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, diags_array

from edgewise.data import Dataset, FloatArray, IndexArray, build_binary_matrix, locate_row_entries
from edgewise.models.blend.generators.history import POPULARITY_EXPONENT
from edgewise.models.blend.neighbor_table import NeighborTable

#: A longer history is split into several baskets, so that a user's cost is linear in their events.
_MAX_BASKET_SIZE = 400
#: A basket of n items has a weight of n to the power of minus twice this value.
_BASKET_SIZE_EXPONENT = 0.3

#: The target number of entries in a table, and the limits on the entries per item.
_TABLE_SIZE = 4_000_000
_MIN_TABLE_WIDTH = 32
_MAX_TABLE_WIDTH = 200
_PRODUCTS_PER_BLOCK = 20_000_000

#: The maximum distance between two events of a transition, and the weight factor per step of distance.
_TRANSITION_WINDOW = 20
_TRANSITION_DECAY = 0.88


def build_basket_matrix(dataset: Dataset) -> csr_array:
    """Return the binary `(basket_count, item_count)` matrix. A basket is a run of one user's events."""
    events = dataset.interactions
    tie_breakers = np.random.default_rng(0).random(len(events))
    order = np.lexsort((tie_breakers, events.times, events.user_indices))
    history_positions = np.arange(len(events)) - events.offsets[events.user_indices]
    basket_indices = (np.cumsum(history_positions % _MAX_BASKET_SIZE == 0) - 1).astype(np.int32)
    shape = int(basket_indices.max(initial=0)) + 1, len(dataset.items)
    return build_binary_matrix(basket_indices, events.item_indices[order], shape)


def build_cooccurrence_table(dataset: Dataset) -> NeighborTable:
    """Return each item's neighbors by the cosine over baskets, in which a large basket counts less."""
    baskets = build_basket_matrix(dataset)
    basket_weights = (np.diff(baskets.indptr).astype(np.float32) + 1) ** -_BASKET_SIZE_EXPONENT
    weighted = diags_array(basket_weights) @ baskets
    item_scales = (weighted.power(2).sum(axis=0) + 0.1) ** np.float32(-0.5)
    basket_items = csr_array(weighted @ diags_array(item_scales), dtype=np.float32)
    item_baskets = basket_items.T.tocsr()
    product_counts = item_baskets.astype(bool) @ np.diff(basket_items.indptr).astype(np.int64)
    return _select_neighbors(
        lambda block: item_baskets[block] @ basket_items, product_counts, dataset.popularity
    )


def build_transition_table(dataset: Dataset) -> NeighborTable:
    """Return the items that follow each item in users' histories, from the events that have a timestamp.

    A weight is the decayed transition count divided by the square root of both items' event counts. A transition
    in the opposite direction counts half.
    """
    events = dataset.interactions.select(np.isfinite(dataset.interactions.times))
    item_count = len(dataset.items)
    event_indices = np.arange(len(events), dtype=np.int32)
    item_events = build_binary_matrix(events.item_indices, event_indices, (item_count, len(events)))
    event_counts = np.diff(item_events.indptr)
    item_scales = (event_counts + 5).astype(np.float32) ** -0.5
    offsets = np.r_[-_TRANSITION_WINDOW:0, 1 : _TRANSITION_WINDOW + 1].astype(np.int32)
    offset_weights = (_TRANSITION_DECAY ** np.abs(offsets) * np.where(offsets > 0, 1, 0.5)).astype(np.float32)
    padded_users = np.pad(events.user_indices, _TRANSITION_WINDOW, constant_values=-1)
    padded_items = np.pad(events.item_indices, _TRANSITION_WINDOW, constant_values=-1)

    def compute_weights(block: IndexArray) -> csr_array:
        rows, entries = locate_row_entries(item_events, block)
        positions = item_events.indices[entries] + _TRANSITION_WINDOW
        is_same_user = padded_users[positions[:, None] + offsets] == padded_users[positions, None]
        pair_events, pair_offsets = np.nonzero(is_same_user)
        sources = rows[pair_events]
        targets = padded_items[positions[pair_events] + offsets[pair_offsets]]
        weights = offset_weights[pair_offsets] * item_scales[block][sources] * item_scales[targets]
        return csr_array((weights, (sources, targets)), shape=(len(block), item_count))

    product_counts = 4 * len(offsets) * event_counts.astype(np.int64)
    return _select_neighbors(compute_weights, product_counts, dataset.popularity)


def _select_neighbors(
    compute_weights: Callable[[IndexArray], csr_array], product_counts: np.ndarray, popularity: FloatArray
) -> NeighborTable:
    """Select the top entries in each row of an item-to-item matrix that is computed in blocks.

    Args:
        compute_weights: Returns the matrix rows of the given items.
        product_counts: The cost of each row, which determines the blocks.
        popularity: The popularity of each item. The selection is biased like candidate generation.
    """
    item_count = len(product_counts)
    width = 1
    if product_counts.any():
        width = min(int(np.clip(_TABLE_SIZE // item_count, _MIN_TABLE_WIDTH, _MAX_TABLE_WIDTH)), item_count)
    neighbor_indices = np.zeros((item_count + 1, width), np.min_scalar_type(item_count))
    neighbor_weights = np.zeros(neighbor_indices.shape, np.float32)
    popularity_bias = popularity**POPULARITY_EXPONENT
    block_starts = np.flatnonzero(np.diff(product_counts.cumsum() // _PRODUCTS_PER_BLOCK)) + 1
    for block in np.split(np.arange(item_count, dtype=np.int32), block_starts):
        weights = compute_weights(block)
        is_diagonal = weights.indices == np.repeat(block, np.diff(weights.indptr))
        weights.data[is_diagonal] = 0
        weights.eliminate_zeros()
        sort_keys = -weights.data * popularity_bias[weights.indices]
        for item_index, (start, end) in zip(block.tolist(), pairwise(weights.indptr.tolist()), strict=True):
            if start == end:
                continue
            row_keys = sort_keys[start:end]
            selected = (
                row_keys.argpartition(width)[:width] if len(row_keys) > width else np.arange(len(row_keys))
            )
            entries = start + selected[row_keys[selected].argsort()]
            neighbor_indices[item_index, : len(entries)] = weights.indices[entries]
            neighbor_weights[item_index, : len(entries)] = weights.data[entries]
    return NeighborTable.from_weights(neighbor_indices, neighbor_weights)
