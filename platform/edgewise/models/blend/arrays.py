"""Operations on index arrays and per-item arrays.

A per-item array ends in a padding row of zeros, which represents every item that was added after training.
"""

import numpy as np
from scipy.sparse import csr_array

from edgewise.data import BoolArray, FloatArray, IndexArray


def append_padding_row(array: np.ndarray) -> np.ndarray:
    """Return `array` with a row of zeros at its end."""
    return np.concatenate([array, np.zeros((1, *array.shape[1:]), array.dtype)])


def take_rows(array: np.ndarray, indices: IndexArray) -> np.ndarray:
    """Return `array[indices]`, with the last row for an index beyond the end."""
    return array.take(indices, axis=0, mode="clip")


def isin_sorted(indices: IndexArray, sorted_indices: IndexArray) -> BoolArray:
    """Return `np.isin(indices, sorted_indices)`, computed faster by binary search."""
    if not len(sorted_indices):
        return np.zeros(indices.shape, bool)
    is_member: BoolArray = sorted_indices.take(sorted_indices.searchsorted(indices), mode="clip") == indices
    return is_member


def select_top_items(indices: IndexArray, scores: np.ndarray, count: int) -> IndexArray:
    """Return the `count` elements of `indices` with the highest `scores`, highest first."""
    if len(indices) > count:
        first_selected = len(indices) - count
        selected = np.argpartition(scores, first_selected)[first_selected:]
        indices = indices[selected]
        scores = scores[selected]
    return indices[np.lexsort((indices, -scores))]


def replace_sparse_rows(
    matrix: csr_array, row_count: int, row_indices: IndexArray, new_rows: csr_array
) -> csr_array:
    """Return `matrix` extended with empty rows to `row_count`, with `new_rows` at `row_indices`."""
    # `stacked` is the matrix, one empty row and the new rows.
    indptr = np.concatenate([matrix.indptr, matrix.nnz + new_rows.indptr])
    data = np.concatenate([matrix.data, new_rows.data])
    columns = np.concatenate([matrix.indices, new_rows.indices])
    stacked = csr_array((data, columns, indptr), shape=(len(indptr) - 1, new_rows.shape[1]))
    source_rows = np.minimum(np.arange(row_count), matrix.shape[0])
    source_rows[row_indices] = matrix.shape[0] + 1 + np.arange(len(row_indices))
    return stacked[source_rows]


def scale_log(values: np.ndarray, unit: float) -> FloatArray:
    """Return `log(1 + values / unit)`, which is linear below `unit` and logarithmic above it."""
    return np.log1p(values * np.float32(1 / unit), dtype=np.float32)
