"""Scores of a few items, with operations whose cost depends mainly on the number of scored items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgewise.data import FloatArray, IndexArray, create_empty_indices, find_unique_indices
from edgewise.models.blend.arrays import select_top_items
from edgewise.scoring.scorer import ScoredItems


@dataclass(frozen=True, eq=False)
class SparseScores:
    """Non-negative item scores with constant-time lookup.

    Attributes:
        indices: The sorted indices of the items with a positive score.
        values: The `(item_count + 1,)` scores. The last one is padding and is zero.
    """

    indices: IndexArray
    values: FloatArray

    @classmethod
    def from_sum(cls, item_count: int, *terms: tuple[IndexArray, np.ndarray]) -> SparseScores:
        """Sum (indices, scores) pairs of any shape. The padding index `item_count` is ignored."""
        index_arrays = [indices.ravel() for indices, _ in terms]
        score_arrays = [scores.ravel() for _, scores in terms]
        indices = np.concatenate([create_empty_indices(), *index_arrays], dtype=np.intp)
        values = np.zeros(item_count + 1, np.float32)
        np.add.at(values, indices, np.concatenate([np.empty(0), *score_arrays], dtype=np.float32))
        values[item_count] = 0
        if len(indices) > item_count // 8:
            return cls(np.flatnonzero(values > 0).astype(np.int32), values)
        unique_indices = find_unique_indices(indices.astype(np.int32))
        return cls(unique_indices[values[unique_indices] > 0], values)

    @cached_property
    def max_value(self) -> float:
        """The highest score. It is never zero, so it can be a divisor."""
        return float(self.values[self.indices].max(initial=1e-12))

    def remove_items(self, item_indices: IndexArray) -> SparseScores:
        """Return the scores without `item_indices`. The result reuses the memory of this object."""
        self.values[item_indices] = 0
        return SparseScores(self.indices[self.values[self.indices] > 0], self.values)

    def get_scored_items(self, scale: float = 1.0) -> ScoredItems:
        """Return `indices` and a copy of their scores, multiplied by `scale`."""
        return self.indices, self.values[self.indices] * np.float32(scale)

    def select_top(self, count: int) -> ScoredItems:
        """Return the `count` highest-scoring items, highest first."""
        indices = select_top_items(self.indices, self.values[self.indices], count)
        return indices, self.values[indices]
