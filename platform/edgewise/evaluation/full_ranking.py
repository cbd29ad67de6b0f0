"""Full-ranking evaluation of held-out edges: each query ranks all items except its training items."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from edgewise.data import IndexArray, build_binary_matrix
from edgewise.evaluation.metrics import compute_link_metrics, compute_ranking_metrics, summarize_metrics
from edgewise.scoring.batch import BatchScorer, get_row_indices

_DIVERSITY_SAMPLE_SIZE = 300
_LINK_PREDICTION_SAMPLE_SIZE = 1000


@dataclass(frozen=True, eq=False)
class Holdout:
    """Held-out edges, and the queries to evaluate. A query is a user, or an item for citations.

    Attributes:
        relevant: Binary (user_count or item_count, item_count) matrix of the held-out edges.
        query_indices: The rows to evaluate. Each has at least one relevant item.
        unknown_item_counts: For each row, the number of relevant items that the catalog lacks. They count
            as misses.
    """

    relevant: csr_array
    query_indices: IndexArray
    unknown_item_counts: np.ndarray | int = 0

    @classmethod
    def from_relevance(
        cls, relevant: csr_array, max_query_count: int | None = None, seed: int = 0
    ) -> Holdout:
        """Use the nonempty rows of `relevant` as queries, sampling `max_query_count` if there are more."""
        query_indices = np.flatnonzero(np.diff(relevant.indptr)).astype(np.int32)
        if max_query_count is not None and len(query_indices) > max_query_count:
            rng = np.random.default_rng(seed)
            query_indices = np.sort(rng.choice(query_indices, max_query_count, replace=False))
        return cls(relevant, query_indices)


class RankingResult(NamedTuple):
    """The metrics and the top-k item indices of each query, in the order of `Holdout.query_indices`."""

    per_query_metrics: dict[str, np.ndarray]
    rankings: list[IndexArray]


def rank_holdout(batch_scorer: BatchScorer, holdout: Holdout, k: int = 10) -> RankingResult:
    """Retrieve the top `k` items for each query of `holdout` and compute its ranking metrics."""
    rankings = [item_indices for item_indices, _ in batch_scorer.find_top_k(holdout.query_indices, k)]
    hits = np.zeros((len(holdout.query_indices), k), bool)
    is_relevant = np.zeros(len(batch_scorer.dataset.items), bool)
    for query_hits, query_index, ranking in zip(hits, holdout.query_indices.tolist(), rankings, strict=True):
        relevant_indices = get_row_indices(holdout.relevant, query_index)
        is_relevant[relevant_indices] = True
        query_hits[: len(ranking)] = is_relevant[ranking]
        is_relevant[relevant_indices] = False
    relevant_counts = np.diff(holdout.relevant.indptr) + holdout.unknown_item_counts
    return RankingResult(compute_ranking_metrics(hits, relevant_counts[holdout.query_indices]), rankings)


def evaluate_holdout(
    batch_scorer: BatchScorer, holdout: Holdout, k: int = 10, ranking_only: bool = False
) -> dict[str, float]:
    """Return the mean ranking metrics at `k`, with their confidence half-widths.

    Unless `ranking_only` is true, the result also has the link prediction metrics, coverage and diversity.
    """
    per_query_metrics, rankings = rank_holdout(batch_scorer, holdout, k)
    metrics = summarize_metrics(per_query_metrics)
    if rankings and not ranking_only:
        metrics |= _evaluate_link_prediction(batch_scorer, holdout)
        servable_count = int(batch_scorer.dataset.has_item_record.sum())
        metrics["coverage"] = len(np.unique(np.concatenate(rankings))) / max(1, servable_count)
        stride = len(rankings) // _DIVERSITY_SAMPLE_SIZE + 1
        metrics |= _compute_diversity(batch_scorer.known_items, rankings[::stride])
    return metrics


def _evaluate_link_prediction(batch_scorer: BatchScorer, holdout: Holdout) -> dict[str, float]:
    """Compare the held-out edges of a sample of queries with an equal number of random non-edges."""
    rng = np.random.default_rng(0)
    stride = len(holdout.query_indices) // _LINK_PREDICTION_SAMPLE_SIZE + 1
    positive_scores = []
    negative_scores = []
    for query_index, scores in batch_scorer.iterate_scores(holdout.query_indices[::stride]):
        relevant_indices = get_row_indices(holdout.relevant, query_index)
        known_indices = get_row_indices(batch_scorer.known_items, query_index)
        self_indices = [query_index] if batch_scorer.edge_kind == "citations" else []
        excluded_indices = np.r_[relevant_indices, known_indices, self_indices]
        sampled_indices = rng.integers(len(scores), size=2 * len(relevant_indices))
        negative_indices = sampled_indices[~np.isin(sampled_indices, excluded_indices)]
        positive_scores.append(scores[relevant_indices])
        negative_scores.append(scores[negative_indices[: len(relevant_indices)]])
    if not any(map(len, negative_scores)) or not any(map(len, positive_scores)):
        return {}
    return compute_link_metrics(np.concatenate(positive_scores), np.concatenate(negative_scores))


def _compute_diversity(known_items: csr_array, rankings: list[IndexArray]) -> dict[str, float]:
    """Compute the mean intra-list cosine distance, with an item's column of `known_items` as its vector."""
    item_count = known_items.shape[1]
    list_sizes = np.array(list(map(len, rankings)))
    pair_counts = list_sizes * (list_sizes - 1)
    has_pairs = pair_counts > 0
    if not has_pairs.any():
        return {}
    degrees = np.bincount(known_items.indices, minlength=item_count)
    list_indices = np.repeat(np.arange(len(rankings), dtype=np.int32), list_sizes)
    list_items = build_binary_matrix(list_indices, np.concatenate(rankings), (len(rankings), item_count))
    # The squared norm of a sum of unit vectors is the sum of all their cosines, including each with itself.
    vector_sums = list_items @ diags_array(1 / np.sqrt(np.maximum(degrees, 1))) @ known_items.T
    cosine_sums = vector_sums.power(2).sum(axis=1) - list_items @ (degrees > 0)
    return {"diversity": float(1 - (cosine_sums[has_pairs] / pair_counts[has_pairs]).mean())}
