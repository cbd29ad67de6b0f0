"""NumPy type aliases, and the array and sparse matrix operations that all layers share."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from edgewise.errors import Diverged

type IndexArray = NDArray[np.int32]
type FloatArray = NDArray[np.float32]
type BoolArray = NDArray[np.bool_]
#: Unix time in seconds, with NaN for a missing timestamp.
type TimestampArray = NDArray[np.float64]


def create_empty_indices() -> IndexArray:
    """Return an index array of length 0."""
    return np.empty(0, np.int32)


def find_unique_indices(indices: IndexArray) -> IndexArray:
    """Return the sorted unique values. This is several times faster than `np.unique` for a few thousand."""
    indices = np.sort(indices)
    return np.concatenate([indices[:1], indices[1:][indices[1:] != indices[:-1]]])


def locate_row_entries(
    matrix: csr_array, row_indices: IndexArray, max_count: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Locate the stored entries of some rows without slicing the matrix.

    Args:
        matrix: The matrix to index.
        row_indices: The rows to read.
        max_count: If given, only the last `max_count` entries of each row are located.

    Returns:
        For each entry, the index of its row in `row_indices`, and its index in `matrix.data`.
    """
    row_ends = matrix.indptr[row_indices + 1]
    entry_counts = row_ends - matrix.indptr[row_indices]
    if max_count is not None:
        entry_counts = np.minimum(entry_counts, max_count)
    group_indices = np.repeat(np.arange(len(row_indices)), entry_counts)
    offsets = np.repeat(row_ends - entry_counts.cumsum(), entry_counts)
    return group_indices, np.arange(len(group_indices)) + offsets


def normalize_rows(vectors: FloatArray) -> FloatArray:
    """Scale each row to unit L2 norm. A zero row, which represents a missing vector, stays zero."""
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return (vectors / np.where(norms == 0, 1, norms)).astype(np.float32, copy=False)


def build_binary_matrix(
    row_indices: IndexArray, column_indices: IndexArray, shape: tuple[int, int]
) -> csr_array:
    """Build a float32 matrix with 1 at each (row, column) pair. Duplicate pairs count once."""
    matrix = csr_array((np.ones(len(row_indices), np.float32), (row_indices, column_indices)), shape=shape)
    matrix.data[:] = 1
    return matrix


def build_symmetric_adjacency(sources: IndexArray, targets: IndexArray, node_count: int) -> csr_array:
    """Build the binary (node_count, node_count) adjacency matrix with each edge in both directions."""
    return build_binary_matrix(
        np.concatenate([sources, targets]), np.concatenate([targets, sources]), (node_count, node_count)
    )


def require_finite(values: np.ndarray | float) -> None:
    """Raise `Diverged` if `values` contains NaN or infinity."""
    if not np.isfinite(values).all():
        raise Diverged(
            "The fit diverged: it produced numbers that are not finite. Try a lower learning rate."
        )


def normalize_sparse_rows(matrix: csr_array) -> None:
    """Scale each nonempty row of `matrix` to unit L2 norm, in place."""
    matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
