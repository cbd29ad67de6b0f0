"""A user's history as distinct items with recency weights."""

from dataclasses import dataclass

import numpy as np

from edgewise.data import FloatArray, IndexArray, find_unique_indices
from edgewise.models.blend.ranker import Features
from edgewise.scoring.scorer import UserQuery

#: The number of latest events that a request uses.
MAX_HISTORY_LENGTH = 400

#: The half-life of each weighting in events, by the suffix of its features.
_HALF_LIVES = {"": np.inf, "_recent": 12, "_last": 2}
_HALF_LIFE_COLUMN = np.array(list(_HALF_LIVES.values()), np.float32)[:, None]
#: The rows of `WeightedHistory.recency_weights`.
UNIFORM, RECENT, LAST = range(len(_HALF_LIVES))


@dataclass(frozen=True, eq=False)
class WeightedHistory:
    """Weighted items.

    Attributes:
        item_indices: The distinct items.
        recency_weights: Their `(weighting_count, len(item_indices))` weights. Each row sums to 1.
    """

    item_indices: IndexArray
    recency_weights: FloatArray

    @classmethod
    def from_query(cls, query: UserQuery, max_length: int = MAX_HISTORY_LENGTH) -> WeightedHistory:
        """Weight the latest `max_length` events. A repeated item gets the weight of its strongest event."""
        latest_items = query.history[::-1][:max_length].astype(np.int32)
        event_weights = np.exp2(-np.arange(len(latest_items), dtype=np.float32) / _HALF_LIFE_COLUMN)
        if query.weights is not None:
            event_weights *= np.maximum(query.weights[::-1][:max_length], 1e-3)
        item_indices = find_unique_indices(latest_items)
        positions = item_indices.searchsorted(latest_items)
        item_weights = np.zeros((len(_HALF_LIVES), len(item_indices)), np.float32)
        for item_row, event_row in zip(item_weights, event_weights, strict=True):
            np.maximum.at(item_row, positions, event_row)
        return cls(item_indices, item_weights / item_weights.sum(axis=1, keepdims=True))


def build_weighting_features(name: str, values: FloatArray) -> Features:
    """Name the rows of `(weighting_count, item_count)` values `name`, `name_recent` and `name_last`."""
    return {name + suffix: row for suffix, row in zip(_HALF_LIVES, values, strict=False)}
