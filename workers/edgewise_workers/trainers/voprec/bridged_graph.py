"""Builds VOPRec's bridged graph: the weighted sum of citation, text neighbor and structural neighbor edges."""

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from edgewise.data import BoolArray, FloatArray, IndexArray

#: Caps the unresolved references in the graph at this multiple of the paper count.
_MAX_REFERENCES_PER_PAPER = 2


def select_shared_references(adjacency: csr_array, has_item_record: BoolArray) -> IndexArray:
    """Return the item indices of the unresolved references that become nodes, most cited first.

    Only a reference with at least two citing papers qualifies, because only that one connects papers.
    """
    degrees = np.diff(adjacency.indptr)
    shared_indices = np.flatnonzero(~has_item_record & (degrees > 1))
    by_degree = shared_indices[np.argsort(-degrees[shared_indices], kind="stable")]
    return by_degree[: _MAX_REFERENCES_PER_PAPER * has_item_record.sum()].astype(np.int32)


def build_citation_edges(adjacency: csr_array) -> csr_array:
    """Weight each edge of a symmetric adjacency matrix by 0.5 plus its Amsler similarity.

    The Amsler similarity is the Jaccard index of the neighbor sets of the edge's endpoints.
    """
    edges = adjacency.copy()
    last_adjacent_node = np.full(adjacency.shape[0], -1)
    _compute_amsler_similarities(adjacency.indptr, adjacency.indices, last_adjacent_node, edges.data)
    edges.data += 0.5
    return edges.maximum(edges.T)


@njit(cache=True, nogil=True, error_model="numpy")
def _compute_amsler_similarities(
    indptr: IndexArray, neighbors: IndexArray, last_adjacent_node: np.ndarray, similarities: FloatArray
) -> None:
    """Fill `similarities` only from each edge's endpoint of higher degree, to avoid rescanning hubs."""
    for node in range(len(last_adjacent_node)):
        degree = indptr[node + 1] - indptr[node]
        for edge in range(indptr[node], indptr[node + 1]):
            last_adjacent_node[neighbors[edge]] = node
        for edge in range(indptr[node], indptr[node + 1]):
            start = indptr[neighbors[edge]]
            end = indptr[neighbors[edge] + 1]
            shared_count = 0
            if end - start <= degree:
                for second_edge in range(start, end):
                    shared_count += last_adjacent_node[neighbors[second_edge]] == node
            similarities[edge] = shared_count / (degree + end - start - shared_count)


def build_neighbor_edges(cosines: csr_array, is_graded: bool = False) -> csr_array:
    """Convert directed k-NN results to undirected edges.

    Args:
        cosines: `(paper_count, paper_count)`, each paper's cosine to its nearest neighbors.
        is_graded: If false, every edge has weight 1. If true, each k-NN entry contributes its squared
            cosine divided by the mean squared cosine, half to each direction.
    """
    if not is_graded or not cosines.nnz:
        return (cosines + cosines.T).sign()
    squared_cosines = cosines.power(2)
    return (squared_cosines + squared_cosines.T) / (2 * squared_cosines.data.mean())


def sum_channels(node_count: int, channels: list[tuple[float, csr_array]]) -> csr_array:
    """Return the `(node_count, node_count)` sum of `(weight, edges)` pairs.

    A smaller edge matrix covers the first nodes.
    """
    graph = csr_array((node_count, node_count), dtype=np.float32)
    for weight, edges in channels:
        weighted_edges = weight * edges
        weighted_edges.resize(graph.shape)
        graph = graph + weighted_edges
    return graph
