"""The co-occurrence graph of a document's candidates, and personalized PageRank on it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from edgewise.data import FloatArray

#: A lower bound on `1 - cosine`. Without it, two nearly identical phrases would pass all their rank to each other.
_MIN_COSINE_DISTANCE = 0.01
_TOLERANCE = 1e-7
_EDGE_BLOCK_SIZE = 4096


class EdgeList(NamedTuple):
    """A weighted undirected graph, with each edge listed in both directions."""

    sources: NDArray[np.intp]
    targets: NDArray[np.intp]
    weights: NDArray[np.float64]


def count_cooccurrences(positions: Sequence[Sequence[int]], window: int) -> EdgeList:
    """Count the mention pairs of distinct candidates that are fewer than `window` tokens apart.

    `positions` holds each candidate's token positions. Candidates nested in one token do not co-occur.
    """
    mention_positions = np.array([position for mentions in positions for position in mentions])
    indptr = np.cumsum([0, *map(len, positions)])
    shape = len(positions), mention_positions.max() + 2 * window
    # Columns are shifted by window - 1, so that no context position is negative.
    offsets = np.delete(np.arange(2 * window - 1), window - 1)
    context_positions = (mention_positions[:, None] + offsets).ravel()
    mention_matrix = csr_array(
        (np.ones(len(mention_positions)), mention_positions + window - 1, indptr), shape
    )
    context_matrix = csr_array(
        (np.ones(len(context_positions)), context_positions, indptr * len(offsets)), shape
    )
    counts = context_matrix @ mention_matrix.T
    sources = np.arange(len(positions)).repeat(np.diff(counts.indptr))
    is_distinct = sources != counts.indices
    return EdgeList(sources[is_distinct], counts.indices[is_distinct], counts.data[is_distinct])


def compute_relatedness(cooccurrences: EdgeList, embeddings: FloatArray) -> EdgeList:
    """Weight each edge by `max(PMI, 0) / (1 - cosine)`, given `(candidate_count, dimension)` unit `embeddings`."""
    sources, targets, counts = cooccurrences
    marginal_counts = np.bincount(sources, counts, len(embeddings))
    pmi = np.log(counts * counts.sum() / (marginal_counts[sources] * marginal_counts[targets]))
    cosines = np.empty(len(counts))
    for start in range(0, len(counts), _EDGE_BLOCK_SIZE):
        block = slice(start, start + _EDGE_BLOCK_SIZE)
        cosines[block] = np.einsum("ed,ed->e", embeddings[sources[block]], embeddings[targets[block]])
    return EdgeList(sources, targets, np.maximum(pmi, 0) / np.maximum(1 - cosines, _MIN_COSINE_DISTANCE))


def compute_pagerank(
    edges: EdgeList, personalization: NDArray[np.float64], damping: float
) -> NDArray[np.float64]:
    """Solve `R = (1 - damping) * personalization + damping * R P` by power iteration.

    `P` is the row-normalized weight matrix. `personalization` and the result sum to 1. A node without edges
    distributes its rank by `personalization`.
    """
    node_count = len(personalization)
    out_weights = np.bincount(edges.sources, edges.weights, node_count)
    probabilities = damping * edges.weights / np.where(out_weights > 0, out_weights, 1)[edges.sources]
    iteration_count = int(np.log(_TOLERANCE) / np.log(damping)) + 1 if damping else 0
    scores = personalization
    for _ in range(iteration_count):
        propagated = np.bincount(edges.targets, probabilities * scores[edges.sources], node_count)
        scores = propagated + (1 - propagated.sum()) * personalization
    return scores
