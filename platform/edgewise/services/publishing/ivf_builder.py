"""Builds the IVF index of a large catalog's item vectors, and calibrates its probe count to a target recall."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgewise.data import Dataset, FloatArray, IndexArray, build_binary_matrix, normalize_rows
from edgewise.scoring.batch import build_user_query, get_row_indices
from edgewise.scoring.ivf_index import CANDIDATE_OVERSAMPLING, MAX_RANKING_DEPTH, IvfIndex
from edgewise.scoring.top_k import MASKED_SCORE, select_top_k
from edgewise.scoring.vector_scorer import VectorScorer
from edgewise.storage.batches import split_batches

_MAX_CLUSTER_COUNT = 4096
_SAMPLES_PER_CLUSTER = 30
_KMEANS_ITERATIONS = 8
_ASSIGNMENT_BATCH_SIZE = 1024
#: Calibration runs this many item queries and user queries, and requires this recall of their exact top k.
_CALIBRATION_QUERY_COUNT = 256
_CALIBRATION_K = 10
_TARGET_RECALL = 0.99
#: Gathering rows costs several times as much as a sequential scan, so probing more clusters is no faster.
_MAX_PROBED_FRACTION = 0.2


class _CalibrationQuery(NamedTuple):
    vector: FloatArray
    excluded_indices: IndexArray


def build_ivf_index(
    scorer: VectorScorer, dataset: Dataset, user_vectors: FloatArray | None
) -> IvfIndex | None:
    """Cluster the item vectors and choose the probe count.

    Args:
        scorer: Has the item vectors, with unit or zero length.
        dataset: Supplies the item records and the users for calibration.
        user_vectors: Learned vectors with shape `(user_count, dimension)`, if the model has them.

    Returns:
        The index, or None if exact search would be about as fast at the target recall.
    """
    rng = np.random.default_rng(0)
    vectors = scorer.item_vectors
    item_indices = np.flatnonzero(dataset.has_item_record & vectors.any(axis=1)).astype(np.int32)
    if len(item_indices) <= _CALIBRATION_K:
        return None
    centroids = _train_centroids(vectors, item_indices, rng)
    cluster_count = len(centroids)
    # Items that are not indexed have the cluster -1.
    item_clusters = np.full(len(vectors), -1, np.int32)
    item_clusters[item_indices] = _assign_clusters(centroids, vectors, item_indices)

    item_queries = _sample_item_queries(vectors, item_indices, rng)
    user_queries = _sample_user_queries(scorer, dataset, user_vectors, rng)
    probe_count = max(
        _calibrate_probe_count(centroids, item_clusters, vectors, queries)
        for queries in (item_queries, user_queries)
    )
    if probe_count > _MAX_PROBED_FRACTION * cluster_count:
        return None
    # A search must also read enough candidates for the full ranking depth.
    min_probe_count = CANDIDATE_OVERSAMPLING * MAX_RANKING_DEPTH * cluster_count // len(item_indices)
    probe_count = max(probe_count, min(min_probe_count, cluster_count))
    members = build_binary_matrix(item_clusters[item_indices], item_indices, (cluster_count, len(vectors)))
    return IvfIndex(centroids, members.astype(bool), probe_count)


def _assign_clusters(centroids: FloatArray, vectors: FloatArray, indices: IndexArray) -> IndexArray:
    """Return the index of the nearest centroid for each of `vectors[indices]`."""
    batches = np.split(indices, range(_ASSIGNMENT_BATCH_SIZE, len(indices), _ASSIGNMENT_BATCH_SIZE))
    clusters = [(vectors[batch] @ centroids.T).argmax(axis=1) for batch in batches]
    return np.concatenate(clusters).astype(np.int32)


def _train_centroids(vectors: FloatArray, indices: IndexArray, rng: np.random.Generator) -> FloatArray:
    """Run spherical k-means on a sample of `vectors[indices]`. Empty clusters are dropped."""
    # With the same sample and iterations, faiss.Kmeans 1.16 took 14% to 51% more CPU time on one thread (100,000
    # and 300,000 clustered vectors of dimension 64 and 128), and its probe counts were 26% lower to 17% higher.
    # It also requires the `workers` extra, which `import-vectors` does not.
    cluster_count = min(int(4 * np.sqrt(len(indices))), _MAX_CLUSTER_COUNT, len(indices))
    sample = vectors[rng.permutation(indices)[: cluster_count * _SAMPLES_PER_CLUSTER]]
    sample_indices = np.arange(len(sample), dtype=np.int32)
    centroids = sample[:cluster_count]
    for _ in range(_KMEANS_ITERATIONS):
        clusters = _assign_clusters(centroids, sample, sample_indices)
        cluster_sums = build_binary_matrix(clusters, sample_indices, (len(centroids), len(sample))) @ sample
        centroids = normalize_rows(cluster_sums[cluster_sums.any(axis=1)])
    return centroids


def _sample_item_queries(
    vectors: FloatArray, item_indices: IndexArray, rng: np.random.Generator
) -> list[_CalibrationQuery]:
    sampled_indices = rng.permutation(item_indices)[:_CALIBRATION_QUERY_COUNT]
    return [_CalibrationQuery(vectors[index], np.array([index], np.int32)) for index in sampled_indices]


def _sample_user_queries(
    scorer: VectorScorer, dataset: Dataset, user_vectors: FloatArray | None, rng: np.random.Generator
) -> list[_CalibrationQuery]:
    user_indices = rng.permutation(len(dataset.interactions.users))[:_CALIBRATION_QUERY_COUNT].tolist()
    if not user_indices:
        return []
    queries = [build_user_query(dataset, user_index, user_vectors) for user_index in user_indices]
    query_vectors = scorer.compute_query_vectors(queries)
    if query_vectors is None:
        return []
    return [
        _CalibrationQuery(vector, get_row_indices(dataset.seen_items, user_index))
        for vector, user_index in zip(query_vectors, user_indices, strict=True)
        if vector.any()
    ]


def _calibrate_probe_count(
    centroids: FloatArray,
    item_clusters: IndexArray,
    vectors: FloatArray,
    queries: Sequence[_CalibrationQuery],
) -> int:
    """Return the number of nearest clusters that contain `_TARGET_RECALL` of the queries' exact results."""
    unindexed_indices = np.flatnonzero(item_clusters < 0)
    # For each exact result, the rank of its cluster for the query. The initial zero covers an empty `queries`.
    cluster_ranks = [np.zeros(1, int)]
    for batch in split_batches(queries, 64):
        batch_scores = np.array([query.vector for query in batch]) @ vectors.T
        for query, scores in zip(batch, batch_scores, strict=True):
            scores[unindexed_indices] = MASKED_SCORE
            scores[query.excluded_indices] = MASKED_SCORE
            result_clusters = item_clusters[select_top_k(scores, _CALIBRATION_K)]
            similarities = centroids @ query.vector
            cluster_ranks.append((similarities > similarities[result_clusters, None]).sum(axis=1))
    return 1 + int(np.quantile(np.concatenate(cluster_ranks), _TARGET_RECALL, method="higher"))
