"""Compares VOPRec's components with hand-computed cases and dense reference implementations."""

import math

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from scipy.sparse.csgraph import shortest_path

from edgewise.data import build_binary_matrix, normalize_rows
from edgewise_workers.trainers.voprec import factorization, neighbors, struc2vec
from edgewise_workers.trainers.voprec.bridged_graph import (
    build_citation_edges,
    build_neighbor_edges,
    select_shared_references,
    sum_channels,
)
from edgewise_workers.trainers.voprec.progress import ProgressRange
from edgewise_workers.trainers.voprec.walks import sample_random_walks

NO_PROGRESS = ProgressRange()


def build_adjacency(pairs, node_count):
    sources, targets = np.array(pairs, np.int32).T
    return build_binary_matrix(np.r_[sources, targets], np.r_[targets, sources], (node_count, node_count))


def generate_adjacency(node_count, edge_count):
    pairs = np.random.default_rng(0).integers(node_count, size=(edge_count, 2))
    return build_adjacency(pairs[pairs[:, 0] != pairs[:, 1]], node_count)


#: A triangle 0-1-2 with the tail 2-3-4. The degrees are 2, 2, 3, 2, 1.
KITE = build_adjacency([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4)], 5)


def compute_pair_distances(adjacency, pairs, layer_count):
    histograms = struc2vec.compute_ring_histograms(
        adjacency, np.arange(adjacency.shape[0], dtype=np.int32), layer_count, NO_PROGRESS
    )
    return struc2vec.compute_structural_distances(histograms, np.array(pairs, np.int32), NO_PROGRESS)


def test_dtw_distances_match_hand_computed_values():
    # Paper 0 has the rings [2], [2, 3], [2], [1]; paper 4 has [1], [2], [3], [2, 2].
    actual = compute_pair_distances(KITE, [[0], [4]], 5)[:, 0]
    assert actual.tolist() == [1, 1 + (0 + 0.5), 1.5 + 0.5, 2 + 2 * 1, math.inf]


def test_dtw_cost_scales_with_the_degree_count():
    # Paper 2's first ring [2, 2, 2] is matched with paper 3's [1, 3]: 3 * (2/1 - 1) + 3 * (3/2 - 1).
    assert compute_pair_distances(KITE, [[2], [3]], 2)[:, 0].tolist() == [0.5, 0.5 + 4.5]


def compute_reference_dtw(left_ring, right_ring):
    if not left_ring or not right_ring:
        return math.inf
    table = np.full((len(left_ring) + 1, len(right_ring) + 1), math.inf)
    table[0, 0] = 0
    for i, (left_degree, left_count) in enumerate(left_ring):
        for j, (right_degree, right_count) in enumerate(right_ring):
            cost = (max(left_degree, right_degree) / min(left_degree, right_degree) - 1) * max(
                left_count, right_count
            )
            table[i + 1, j + 1] = cost + min(table[i, j], table[i, j + 1], table[i + 1, j])
    return table[-1, -1]


def test_structural_distances_equal_reference():
    adjacency = generate_adjacency(40, 60)
    hops = shortest_path(adjacency, unweighted=True)
    degrees = np.diff(adjacency.indptr)

    def get_ring(node, k):
        return list(zip(*np.unique(degrees[hops[node] == k], return_counts=True), strict=True))

    pairs = struc2vec.select_similar_degree_pairs(adjacency, np.arange(40, dtype=np.int32))
    expected = np.cumsum(
        [
            [compute_reference_dtw(get_ring(left, k), get_ring(right, k)) for left, right in pairs.T]
            for k in range(5)
        ],
        axis=0,
    )
    np.testing.assert_allclose(compute_pair_distances(adjacency, pairs, 5), expected, rtol=1e-5)
    assert degrees[pairs].min() > 0


def test_multilayer_graph_matches_hand_computed_values():
    pairs = np.array([[0, 0, 1], [1, 2, 2]], np.int32)
    graph, up_probabilities = struc2vec.build_multilayer_graph(
        pairs, np.array([[0, 1, 2], [5000, 5001, math.inf]]), 3
    )
    transition_probabilities = graph.toarray() / graph.sum(axis=1)[:, None]
    near = 1 / (1 + math.exp(-1))
    far = 1 / (1 + math.e)
    np.testing.assert_allclose(
        transition_probabilities[[0, 2, 3, 4]], [[0, near, far], [near, far, 0], [0, near, far], [1, 0, 0]]
    )
    # In each layer only the edge 0-1 has more than the mean weight.
    up_weight = math.log(math.e + 1)
    np.testing.assert_allclose(
        up_probabilities, [up_weight / (up_weight + 1), up_weight / (up_weight + 1), 0.5] * 2, rtol=1e-6
    )


def test_walk_samples_edges_in_proportion_to_weight():
    weights = np.array([[0, 0.5, 1.5, 0], [0.5, 0, 1, 0], [1.5, 1, 0, 0], [0, 0, 0, 0]], np.float32)
    walks = sample_random_walks(csr_array(weights), 200, 100, np.random.default_rng(0), NO_PROGRESS)
    counts = np.zeros((3, 3))
    np.add.at(counts, (walks[:, :-1], walks[:, 1:]), 1)
    expected = [[0, 1 / 4, 3 / 4], [1 / 3, 0, 2 / 3], [3 / 5, 2 / 5, 0]]
    np.testing.assert_allclose(counts / counts.sum(axis=1, keepdims=True), expected, atol=0.015)
    assert np.bincount(walks[:, 0]).tolist() == [200] * 3


def test_walk_changes_layers_with_the_published_probabilities():
    # From node 0, layer 0 leads to node 1 and layer 1 to node 2. With the stay probability 0.3 and the up
    # probability 0.6, the probabilities of a step in layer 0 solve
    # p0 = 0.3 + 0.7 (0.4 p0 + 0.6 p1) and p1 = 0.7 (0.4 p0 + 0.6 p1).
    layers = csr_array(np.vstack([build_adjacency([(0, end)], 3).toarray() for end in (1, 2)]))
    walks = sample_random_walks(
        layers, 20_000, 2, np.random.default_rng(0), NO_PROGRESS, np.full(6, 0.6, np.float32)
    )
    assert (walks[walks[:, 0] == 0, 1] == 1).mean() == pytest.approx(0.58, abs=0.01)
    assert (walks[walks[:, 0] == 1, 1] == 0).all()


def test_citation_weights_match_hand_computed_values():
    # Papers 0 and 1 share {2} of {0, 1, 2}; 0 and 2 share {1} of {0, 1, 2, 3}; 2 and 3 share nothing.
    edges = build_citation_edges(KITE)
    assert [edges[0, 1], edges[0, 2], edges[2, 3]] == pytest.approx([0.5 + 1 / 3, 0.5 + 1 / 4, 0.5])


def test_citation_weights_equal_reference():
    adjacency = generate_adjacency(50, 300)
    dense = adjacency.toarray()
    shared = dense @ dense
    union = dense.sum(axis=0) + dense.sum(axis=1)[:, None] - shared
    np.testing.assert_allclose(
        build_citation_edges(adjacency).toarray(), dense * (0.5 + shared / union), rtol=1e-6
    )


def test_text_and_structural_edge_weights_are_summed():
    text_cosines = csr_array(np.array([[0, 0.9, 0.2], [0.9, 0, 0], [0, 0, 0]], np.float32))
    structural_cosines = csr_array(np.array([[0, 0, 0], [0, 0, 0.4], [0.7, 0, 0]], np.float32))
    graph = sum_channels(
        3, [(0.5, build_neighbor_edges(text_cosines)), (0.5, build_neighbor_edges(structural_cosines))]
    )
    assert graph.toarray().tolist() == [[0, 0.5, 1], [0.5, 0, 0.5], [1, 0.5, 0]]


def test_only_most_cited_unresolved_references_become_nodes():
    pairs = [(0, reference) for reference in range(3, 30)] + [(1, reference) for reference in range(10, 30)]
    reference_indices = select_shared_references(build_adjacency([*pairs, (2, 29)], 30), np.arange(30) < 3)
    assert reference_indices.tolist() == [29, 10, 11, 12, 13, 14]


def find_reference_neighbors(cosines, k):
    np.fill_diagonal(cosines, 0)
    return np.where((cosines >= np.sort(cosines, axis=1)[:, [-k]]) & (cosines > 0), cosines, 0)


def test_sparse_search_equals_exhaustive_search():
    vectors = normalize_rows(random_array((200, 80), density=0.05, dtype=np.float32, rng=0).toarray() ** 2)
    actual = neighbors.find_sparse_neighbors(csr_array(vectors), 5, NO_PROGRESS).toarray()
    cosines = vectors @ vectors.T
    np.testing.assert_allclose(actual[actual > 0], cosines[actual > 0], rtol=1e-5)
    np.testing.assert_allclose(
        np.sort(actual)[:, -5:], np.sort(find_reference_neighbors(cosines, 5))[:, -5:], rtol=1e-5
    )


def test_sparse_search_retrieves_by_rare_terms_and_scores_on_all():
    paper_count = 3 * neighbors.MAX_POSTINGS_PER_TERM
    vectors = np.zeros((paper_count, 12 + paper_count // 2), np.float32)
    vectors[:, :12] = np.random.default_rng(0).uniform(0.1, 0.2, (paper_count, 12))
    vectors[np.arange(paper_count), 12 + np.arange(paper_count) // 2] = 1
    vectors = normalize_rows(vectors)
    actual = neighbors.find_sparse_neighbors(csr_array(vectors), 1, NO_PROGRESS)
    expected_neighbors = np.arange(paper_count) ^ 1
    assert actual.indices.tolist() == expected_neighbors.tolist()
    np.testing.assert_allclose(actual.data, (vectors * vectors[expected_neighbors]).sum(axis=1), rtol=1e-5)


@pytest.mark.parametrize(("max_exact_size", "min_recall"), [(1000, 1.0), (64, 0.9)])
def test_dense_search_is_deterministic_and_reaches_minimum_recall(monkeypatch, max_exact_size, min_recall):
    monkeypatch.setattr(neighbors, "_MAX_EXACT_SEARCH_SIZE", max_exact_size)
    rng = np.random.default_rng(0)
    vectors = normalize_rows(rng.standard_normal((1000, 8), np.float32))
    vectors[7] = 0
    actual = neighbors.find_dense_neighbors(vectors, 5, 0, NO_PROGRESS).toarray()
    expected = find_reference_neighbors(vectors @ vectors.T, 5) > 0
    assert (actual[expected] > 0).mean() >= min_recall
    assert actual.max() <= 1
    assert not actual[7].any()
    assert not actual[:, 7].any()
    assert not actual.diagonal().any()
    np.testing.assert_array_equal(
        neighbors.find_dense_neighbors(vectors, 5, 0, NO_PROGRESS).toarray(), actual
    )


def test_dense_search_with_fewer_vectors_than_k_returns_each_neighbor_once():
    vectors = np.array([[1, 0], [0.6, 0.8]], np.float32)
    np.testing.assert_allclose(
        neighbors.find_dense_neighbors(vectors, 5, 0, NO_PROGRESS).toarray(), [[0, 0.6], [0.6, 0]]
    )


@pytest.mark.parametrize(("dimension", "tolerance"), [(60, 1e-4), (45, 0.01)])
def test_factorization_preserves_inner_products_of_the_walk_matrix(dimension, tolerance):
    graph = build_citation_edges(generate_adjacency(60, 240))
    weights = graph.toarray()
    degrees = weights.sum(axis=1) + 0.5 * weights.sum(axis=1).mean()
    walk_matrix = np.linalg.matrix_power(weights / np.sqrt(np.outer(degrees, degrees)) + np.eye(60) / 2, 3)
    vectors = factorization.factorize_walk_matrix(graph, dimension, 0, NO_PROGRESS)
    np.testing.assert_allclose(vectors @ vectors.T, walk_matrix @ walk_matrix.T, atol=tolerance)
