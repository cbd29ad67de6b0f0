"""Selects the k highest scores."""

import numpy as np

from edgewise.data import FloatArray, IndexArray

#: The score of an item that must not be selected.
MASKED_SCORE = -np.inf
#: The number of scores per group when the selection threshold is estimated from group maxima.
_GROUP_SIZE = 64


def select_top_k(scores: FloatArray, k: int) -> IndexArray:
    """Return the indices of the `k` highest unmasked scores, highest first. Ties go to the lower index."""
    threshold = MASKED_SCORE
    group_count = len(scores) // _GROUP_SIZE
    if group_count >= k:
        # Few scores exceed the k-th highest group maximum, and it is much cheaper than a full partition.
        maxima = scores[: group_count * _GROUP_SIZE].reshape(_GROUP_SIZE, group_count).max(axis=0)
        threshold = np.partition(maxima, -k)[-k]
    elif len(scores) > k:
        threshold = np.partition(scores, -k)[-k]
    indices = np.flatnonzero(scores >= threshold if threshold > MASKED_SCORE else scores > MASKED_SCORE)
    return indices[np.argsort(-scores[indices], kind="stable")[:k]].astype(np.int32)


def select_top_k_per_row(scores: FloatArray, k: int) -> tuple[np.ndarray, FloatArray]:
    """Select the `k` highest scores in each row of a matrix. A tie at rank `k` is broken arbitrarily.

    Returns:
        The column indices and the scores, both `(row_count, k)` and highest first.
    """
    columns = np.sort(np.argpartition(scores, -k)[:, -k:])
    top_scores = np.take_along_axis(scores, columns, axis=1)
    order = np.argsort(-top_scores, kind="stable")
    return np.take_along_axis(columns, order, axis=1), np.take_along_axis(top_scores, order, axis=1)
