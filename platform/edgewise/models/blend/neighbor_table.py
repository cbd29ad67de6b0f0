"""A fixed-width table of each item's most similar items."""

from dataclasses import dataclass

import numpy as np

from edgewise.data import BoolArray, FloatArray, IndexArray
from edgewise.models.blend.arrays import take_rows
from edgewise.scoring.scorer import ScoredItems

_MAX_CODE = 255


@dataclass(frozen=True, eq=False)
class NeighborTable:
    """Each item's neighbors, best first, with weights from 0 to 1. An unused slot has weight 0.

    Attributes:
        neighbor_indices: The `(item_count + 1, width)` item indices.
        weight_codes: The `(item_count + 1, width)` square roots of the weights, in units of 1/255.
    """

    neighbor_indices: np.ndarray
    weight_codes: np.ndarray

    @classmethod
    def from_weights(cls, neighbor_indices: np.ndarray, weights: FloatArray) -> NeighborTable:
        """Quantize `weights`, which has the shape of `neighbor_indices`."""
        return cls(neighbor_indices, np.ceil(_MAX_CODE * np.sqrt(weights.clip(0, 1))).astype(np.uint8))

    def get_neighbors(self, item_indices: IndexArray) -> ScoredItems:
        """Return the neighbors and their weights, both `(len(item_indices), width)`."""
        roots = take_rows(self.weight_codes, item_indices) * np.float32(1 / _MAX_CODE)
        return take_rows(self.neighbor_indices, item_indices).astype(np.int32), roots * roots

    def has_neighbors(self, item_indices: IndexArray) -> BoolArray:
        """Return whether each item has at least one neighbor."""
        return self.weight_codes[np.minimum(item_indices, len(self.weight_codes) - 1), 0] > 0

    def get_weights(self, source_indices: IndexArray, target_indices: IndexArray) -> FloatArray:
        """Return the `(source_count, target_count)` weights of distinct targets as neighbors of the sources."""
        # Column numbers start at 1, so that 0 marks an item that is not a target.
        column_by_item = np.zeros(len(self.neighbor_indices), np.int32)
        column_by_item.put(target_indices, np.arange(1, len(target_indices) + 1), mode="clip")
        columns = column_by_item.take(take_rows(self.neighbor_indices, source_indices)).ravel()
        codes = take_rows(self.weight_codes, source_indices).ravel()
        slots = np.flatnonzero((columns > 0) & (codes > 0))
        width = self.neighbor_indices.shape[1]
        weights = np.zeros((len(source_indices), len(target_indices)), np.float32)
        weights[slots // width, columns[slots] - 1] = (codes[slots] / _MAX_CODE) ** 2
        return weights
