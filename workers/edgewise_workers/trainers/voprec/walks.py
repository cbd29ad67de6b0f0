"""Weighted random walks on a single graph or on struc2vec's multilayer graph."""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from edgewise.data import FloatArray, IndexArray
from edgewise_workers.trainers.voprec.progress import ProgressRange

#: The probability that a multilayer walk steps within its layer instead of changing layers.
_STAY_PROBABILITY = 0.3


def sample_random_walks(
    graph: csr_array,
    walks_per_node: int,
    walk_length: int,
    rng: np.random.Generator,
    progress: ProgressRange,
    up_probabilities: FloatArray | None = None,
) -> IndexArray:
    """Sample walks in which each step follows an edge with probability proportional to its weight.

    Args:
        graph: `(layer_count * node_count, node_count)`. An edge's target must have edges in the same layer.
        walks_per_node: The number of walks from each node that has an edge in the first layer.
        walk_length: The number of nodes in a walk.
        rng: The random number generator.
        progress: The progress range of this step.
        up_probabilities: For each row of a multilayer graph, the probability that a layer change goes up.

    Returns:
        `(walk_count, walk_length)` node indices.
    """
    node_count = graph.shape[1]
    start_nodes = np.flatnonzero(np.diff(graph.indptr[: node_count + 1]))
    walks = np.empty((walks_per_node * len(start_nodes), walk_length), np.int32)
    walks[:, 0] = np.concatenate([rng.permutation(start_nodes) for _ in range(walks_per_node)])
    cumulative_weights = np.r_[0, np.cumsum(graph.data, dtype=np.float64)]
    edges = graph.indptr.astype(np.int64), graph.indices.astype(np.int32), cumulative_weights
    stay_probability = _STAY_PROBABILITY
    if up_probabilities is None:
        stay_probability = 1.0
        up_probabilities = np.empty(0, np.float32)
    for block in progress.iterate_blocks(len(walks), 100_000):
        _extend_walks(edges, node_count, stay_probability, up_probabilities, rng, walks[block])
    return walks


@njit(cache=True, nogil=True)
def _extend_walks(
    edges: tuple[NDArray[np.int64], IndexArray, NDArray[np.float64]],
    node_count: int,
    stay_probability: float,
    up_probabilities: FloatArray,
    rng: np.random.Generator,
    walks: IndexArray,
) -> None:
    """Fill each row of `walks` from the start node in its first column."""
    indptr, targets, cumulative_weights = edges
    for walk in walks:
        layer = 0
        for step in range(1, len(walk)):
            row = layer * node_count + walk[step - 1]
            while rng.random() >= stay_probability:
                upper_row = row + node_count
                if rng.random() >= up_probabilities[row]:
                    row -= node_count if row >= node_count else 0
                elif upper_row < len(up_probabilities) and indptr[upper_row] < indptr[upper_row + 1]:
                    row = upper_row
            low = indptr[row]
            high = indptr[row + 1]
            threshold = cumulative_weights[low] + rng.random() * (
                cumulative_weights[high] - cumulative_weights[low]
            )
            while high - low > 1:
                middle = (low + high) // 2
                if cumulative_weights[middle] <= threshold:
                    low = middle
                else:
                    high = middle
            walk[step] = targets[low]
            layer = row // node_count
