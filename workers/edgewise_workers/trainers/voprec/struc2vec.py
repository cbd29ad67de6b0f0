"""Structural neighbors by struc2vec (Ribeiro et al., 2017).

Two papers are structurally similar if their neighborhoods have similar degree sequences, regardless of
their distance in the citation graph. Ring k of a paper is the set of nodes exactly k hops from it.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from edgewise.data import FloatArray, IndexArray, build_binary_matrix
from edgewise_workers.trainers.voprec import VoprecSettings
from edgewise_workers.trainers.voprec.factorization import factorize_walk_matrix
from edgewise_workers.trainers.voprec.gensim_models import train_skipgram
from edgewise_workers.trainers.voprec.neighbors import find_dense_neighbors
from edgewise_workers.trainers.voprec.progress import ProgressRange
from edgewise_workers.trainers.voprec.walks import sample_random_walks

_DIMENSION = 32


def find_structural_neighbors(
    adjacency: csr_array, paper_indices: IndexArray, settings: VoprecSettings, progress: ProgressRange
) -> csr_array:
    """Find each paper's nearest neighbors by struc2vec embedding.

    Args:
        adjacency: `(item_count, item_count)`, the symmetric citation matrix.
        paper_indices: The items to embed and search.
        settings: The layer count, neighbor count, solver and walk parameters.
        progress: The progress range of this step.

    Returns:
        `(paper_count, paper_count)` cosines. The row of a paper without citation links is empty.
    """
    paper_count = len(paper_indices)
    pairs = select_similar_degree_pairs(adjacency, paper_indices)
    histograms = compute_ring_histograms(
        adjacency, paper_indices, settings.structure_layers, progress.create_subrange(0, 0.1)
    )
    distances = compute_structural_distances(histograms, pairs, progress.create_subrange(0.1, 0.3))
    graph, up_probabilities = build_multilayer_graph(pairs, distances, paper_count)

    # The factorization uses only single transitions, for which one walk per paper is a sufficient sample.
    walks_per_node = settings.walks if settings.solver == "skipgram" else 1
    rng = np.random.default_rng(settings.seed)
    walks = sample_random_walks(
        graph, walks_per_node, settings.walk_length, rng, progress.create_subrange(0.3, 0.4), up_probabilities
    )
    embedding_progress = progress.create_subrange(0.4, 0.9)
    if settings.solver == "skipgram":
        embeddings = train_skipgram(
            walks, paper_count, _DIMENSION, settings.window, settings.seed, embedding_progress
        )
    else:
        sources = walks[:, :-1].ravel()
        targets = walks[:, 1:].ravel()
        counts = csr_array(
            (np.ones(len(sources), np.float32), (sources, targets)), shape=(paper_count, paper_count)
        )
        embeddings = factorize_walk_matrix(counts + counts.T, _DIMENSION, settings.seed, embedding_progress)
    return find_dense_neighbors(
        embeddings, settings.structure_neighbours, settings.seed, progress.create_subrange(0.9, 1)
    )


def compute_ring_histograms(
    adjacency: csr_array, paper_indices: IndexArray, layer_count: int, progress: ProgressRange
) -> list[csr_array]:
    """Return for each ring a `(paper_count, max_degree + 1)` matrix that counts its nodes by degree."""
    degrees = np.diff(adjacency.indptr)
    node_count = len(degrees)
    nodes = np.arange(node_count, dtype=np.int32)
    one_hot_degrees = build_binary_matrix(nodes, degrees, (node_count, degrees.max() + 1))
    blocks_by_layer: list[list[csr_array]] = [[] for _ in range(layer_count)]
    # Each block costs a pass over all nodes, so blocks are small only if a ring can extend through hubs.
    block_size = 256 if layer_count > 2 else 50_000
    for block in progress.iterate_blocks(len(paper_indices), block_size):
        roots = paper_indices[block]
        ring = build_binary_matrix(nodes[: len(roots)], roots, (len(roots), node_count))
        visited = ring
        for layer in range(layer_count):
            if layer:
                ring = ((ring @ adjacency).sign() > visited).astype(np.float32)
                visited = visited + ring
            blocks_by_layer[layer].append(ring @ one_hot_degrees)
    return [vstack(blocks, format="csr").sorted_indices() for blocks in blocks_by_layer]


def select_similar_degree_pairs(adjacency: csr_array, paper_indices: IndexArray) -> IndexArray:
    """Pair each linked paper with the log2(N) papers before and after it in degree order.

    Ties, which are the majority, are ordered by the summed degree of the paper's neighbors.

    Returns:
        `(2, pair_count)` positions in `paper_indices`.
    """
    degrees = np.diff(adjacency.indptr)
    order = np.lexsort(((adjacency @ degrees)[paper_indices], degrees[paper_indices]))
    order = order[degrees[paper_indices[order]] > 0]
    pairs = [np.stack([order[:-offset], order[offset:]]) for offset in range(1, len(order).bit_length() + 1)]
    return np.hstack([np.empty((2, 0)), *pairs]).astype(np.int32)


def compute_structural_distances(
    histograms: list[csr_array], pairs: IndexArray, progress: ProgressRange
) -> NDArray[np.float64]:
    """Compute struc2vec's f_k: the dynamic time warping distance summed over rings 0 to k.

    Returns:
        `(layer_count, pair_count)`, infinite from the first layer in which either ring is empty.
    """
    layer_count = len(histograms)
    costs = np.empty((layer_count, pairs.shape[1]))
    for layer, histogram in enumerate(histograms):
        csr_arrays = histogram.indptr.astype(np.int64), histogram.indices.astype(np.float32), histogram.data
        layer_progress = progress.create_subrange(layer / layer_count, (layer + 1) / layer_count)
        cost_row = np.empty(np.diff(histogram.indptr).max() + 1)
        for block in layer_progress.iterate_blocks(pairs.shape[1], 20_000):
            _compute_dtw_costs(*csr_arrays, pairs[0, block], pairs[1, block], cost_row, costs[layer, block])
    return costs.cumsum(axis=0)


@njit(cache=True, nogil=True, error_model="numpy")
def _compute_dtw_costs(
    indptr: NDArray[np.int64],
    degrees: FloatArray,
    counts: FloatArray,
    left_papers: IndexArray,
    right_papers: IndexArray,
    cost_row: NDArray[np.float64],
    costs: NDArray[np.float64],
) -> None:
    """Fill `costs` with the dynamic time warping distances of `(degree, count)` sequences.

    Matching two entries costs `(max degree / min degree - 1) * max count`. `cost_row` is a scratch buffer.
    """
    for pair in range(len(left_papers)):
        right_start = indptr[right_papers[pair]]
        right_length = indptr[right_papers[pair] + 1] - right_start
        cost_row[: right_length + 1] = np.inf
        diagonal_cost = 0.0
        for left in range(indptr[left_papers[pair]], indptr[left_papers[pair] + 1]):
            for column in range(1, right_length + 1):
                right = right_start + column - 1
                ratio = max(degrees[left], degrees[right]) / min(degrees[left], degrees[right])
                min_cost = min(diagonal_cost, cost_row[column], cost_row[column - 1])
                diagonal_cost = cost_row[column]
                cost_row[column] = min_cost + (ratio - 1) * max(counts[left], counts[right])
            diagonal_cost = np.inf
        costs[pair] = cost_row[right_length]


def build_multilayer_graph(
    pairs: IndexArray, distances: NDArray[np.float64], paper_count: int
) -> tuple[csr_array, FloatArray]:
    """Build struc2vec's context graph.

    Returns:
        The stacked layers, `(layer_count * paper_count, paper_count)`, in which an edge has the weight
        `exp(-f_k)` up to a factor per row; and for each row the probability that a layer change goes up.
        That is `x / (x + 1)`, with `x = ln(e + number of the row's edges above the layer's mean weight)`.
    """
    layers = []
    up_probabilities = []
    for layer_distances in distances:
        is_defined = np.isfinite(layer_distances)
        sources, targets = np.hstack([pairs[:, is_defined], pairs[::-1, is_defined]])
        edge_distances = np.tile(layer_distances[is_defined], 2)
        # Distances in deep layers reach thousands, so exp(-f_k) underflows unless the minimum is subtracted.
        min_distances = np.full(paper_count, np.inf)
        np.minimum.at(min_distances, sources, edge_distances)
        weights = np.exp(min_distances[sources] - edge_distances).astype(np.float32)
        layers.append(csr_array((weights, (sources, targets)), shape=(paper_count, paper_count)))

        layer_weights = np.exp(min_distances.min() - edge_distances)
        mean_weight = layer_weights.sum() / max(len(sources), 1)
        up_weights = np.log(np.e + np.bincount(sources[layer_weights > mean_weight], minlength=paper_count))
        up_probabilities.append(up_weights / (up_weights + 1))
    return vstack(layers, format="csr"), np.concatenate(up_probabilities).astype(np.float32)
