"""An embedding table with sparse updates, so that the cost of a step is independent of the graph's size."""

from typing import Literal

import numpy as np
from numba import njit

from edgewise.data import FloatArray, IndexArray

#: Without an initial value, Adagrad's first step would have the full learning rate for any tiny gradient.
_INITIAL_ACCUMULATOR = 1.0


class EmbeddingTable:
    """Trainable vectors with their optimizer state.

    Args:
        values: (row_count, dimension), the initial vectors, which are updated in place.
        optimizer: Adagrad with one accumulator per row, or SGD.
        learning_rate: The optimizer's step size.
        min_norm: The lower bound to which the norm of an updated nonzero row is clipped.
        max_norm: The corresponding upper bound.
    """

    def __init__(
        self,
        values: FloatArray,
        optimizer: Literal["adagrad", "sgd"],
        learning_rate: float,
        min_norm: float = 0.0,
        max_norm: float = np.inf,
    ) -> None:
        self.values = values
        self._hyperparameters = optimizer == "adagrad", learning_rate, min_norm, max_norm
        self._accumulators = np.zeros(len(values), np.float32)
        self._first_positions = np.full(len(values), -1, np.int32)

    def apply_gradients(self, row_indices: IndexArray, gradients: FloatArray) -> None:
        """Take one step. A repeated row is updated once with its summed gradient. `gradients` is overwritten."""
        _apply_gradients(
            self.values,
            self._accumulators,
            self._first_positions,
            row_indices,
            gradients.reshape(len(row_indices), -1),
            *self._hyperparameters,
        )


# Reassociation lets the sums vectorize. Full fastmath would also assume away the NaN of a diverged fit.
@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _apply_gradients(
    values: FloatArray,
    accumulators: FloatArray,
    first_positions: IndexArray,
    row_indices: IndexArray,
    gradients: FloatArray,
    use_adagrad: bool,
    learning_rate: float,
    min_norm: float,
    max_norm: float,
) -> None:
    """Update `values` in place. `first_positions` is a scratch array that is -1 on entry and on exit."""
    dimension = values.shape[1]
    for position, row_index in enumerate(row_indices):
        if first_positions[row_index] < 0:
            first_positions[row_index] = position
        else:
            gradient_sum = gradients[first_positions[row_index]]
            duplicate = gradients[position]
            for column in range(dimension):
                gradient_sum[column] += duplicate[column]
    for position, row_index in enumerate(row_indices):
        if first_positions[row_index] != position:
            continue
        first_positions[row_index] = -1
        vector = values[row_index]
        gradient = gradients[position]
        step_size = np.float32(learning_rate)
        if use_adagrad:
            squared_norm = np.float32(0)
            for column in range(dimension):
                squared_norm += gradient[column] * gradient[column]
            accumulators[row_index] += squared_norm
            step_size = np.float32(learning_rate / np.sqrt(accumulators[row_index] + _INITIAL_ACCUMULATOR))
        squared_norm = np.float32(0)
        for column in range(dimension):
            vector[column] -= step_size * gradient[column]
            squared_norm += vector[column] * vector[column]
        norm = np.sqrt(squared_norm)
        if norm > max_norm or 0 < norm < min_norm:
            scale = np.float32(min(max(norm, min_norm), max_norm) / norm)
            for column in range(dimension):
                vector[column] *= scale
