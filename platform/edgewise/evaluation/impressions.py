"""Impression-level evaluation as in the MIND benchmark: the items of each impression are ranked separately."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from edgewise.data import (
    Activity,
    Dataset,
    Document,
    FloatArray,
    Impressions,
    IndexArray,
    TimestampArray,
    build_binary_matrix,
)
from edgewise.data.arrays import normalize_sparse_rows
from edgewise.data.influence import select_within_daily_limits
from edgewise.evaluation.metrics import summarize_metrics
from edgewise.scoring.scorer import ActivityScorer, Scorer, UserQuery
from edgewise.text.tfidf import TfidfIndex

#: Shape (impression_count,), with NaN where the metric is undefined.
type MetricValues = NDArray[np.float64]
#: The cutoff of the diversity metrics. It is below 10 because many impressions have at most 10 items.
DIVERSITY_CUTOFF = 5
#: The number of impressions between two activity updates in a replay, which simulates the delay in serving.
MAX_ACTIVITY_LAG = 20


def evaluate_impressions(
    scorer: Scorer,
    histories: Sequence[IndexArray],
    impressions: Impressions,
    embedding: csr_array | None = None,
) -> dict[str, float]:
    """Return the means of auc, mrr, ndcg5 and ndcg10, with their confidence half-widths.

    Args:
        scorer: The scorer to evaluate.
        histories: For each impression, the item indices of its user's earlier events, oldest first.
        impressions: The held-out impressions.
        embedding: The result of `build_diversity_embedding`. If given, ilad and ilmd are computed too.
    """
    scores = score_impressions(scorer, histories, impressions)
    return summarize_metrics(compute_impression_metrics(scores, impressions, embedding))


def score_impressions(
    scorer: Scorer, histories: Sequence[IndexArray], impressions: Impressions
) -> FloatArray:
    """Score each entry of `impressions.item_indices`, given one history per impression."""
    return score_impressions_live(scorer, list(map(UserQuery, histories)), impressions)


def score_impressions_live(
    scorer: Scorer, queries: Sequence[UserQuery], impressions: Impressions, activity: Activity | None = None
) -> FloatArray:
    """Score each entry of `impressions.item_indices` as serving would, given one query per impression.

    An `ActivityScorer` is updated with the `activity` that precedes each impression.
    """
    scores = np.empty(len(impressions.item_indices), np.float32)
    scorers = replay_activity(scorer, impressions.times, activity)
    for current_scorer, query, (start, end) in zip(
        scorers, queries, pairwise(impressions.offsets), strict=True
    ):
        scores[start:end] = current_scorer.score([query], impressions.item_indices[start:end])[0]
    return scores


def replay_activity[S: Scorer](scorer: S, times: TimestampArray, activity: Activity | None) -> Iterator[S]:
    """Yield, for each of the ascending `times`, the scorer updated only with strictly earlier activity.

    The scorer is updated once per `MAX_ACTIVITY_LAG` timestamps.
    """
    if activity is None or not isinstance(scorer, ActivityScorer):
        yield from [scorer] * len(times)
        return
    current_scorer: Any = scorer
    time_order = np.argsort(activity.times, kind="stable")
    applied_count = 0
    for index, earlier_count in enumerate(activity.times[time_order].searchsorted(times)):
        if index % MAX_ACTIVITY_LAG == 0:
            new_activity = activity.select(time_order[applied_count:earlier_count])
            current_scorer = current_scorer.with_activity(new_activity)
            applied_count = earlier_count
        yield current_scorer


def extract_activity(dataset: Dataset, start: float = -np.inf, end: float = np.inf) -> Activity:
    """Return the timed events and shown items in [`start`, `end`) that are within each user's daily limits."""
    events = dataset.interactions
    impressions = dataset.impressions
    group_indices = impressions.group_indices
    activity = Activity(
        item_indices=np.concatenate([events.item_indices, impressions.item_indices]),
        times=np.concatenate([events.times, impressions.times[group_indices]]),
        kinds=np.repeat([Activity.INTERACTED, Activity.SHOWN], [len(events), len(group_indices)]),
    )
    user_indices = np.r_[events.user_indices, impressions.user_indices[group_indices]]
    is_within_limits = select_within_daily_limits(user_indices, activity)
    return activity.select(is_within_limits & (activity.times >= start) & (activity.times < end))


def compute_impression_metrics(
    scores: FloatArray, impressions: Impressions, embedding: csr_array | None = None
) -> dict[str, MetricValues]:
    """Compute auc, mrr, ndcg5 and ndcg10 for each impression, and ilad and ilmd if `embedding` is given.

    The ranking metrics are NaN unless an impression has both a clicked and an unclicked item. MRR is the mean
    reciprocal rank of all its clicks. AUC counts a tie as half. The other metrics break ties at random, so
    that the display order does not leak into them.

    Args:
        scores: (entry_count,), aligned with `impressions.item_indices`.
        impressions: The impressions to evaluate.
        embedding: The result of `build_diversity_embedding`.
    """
    sizes = impressions.sizes
    group_indices = impressions.group_indices
    tie_breakers = np.random.default_rng(0).random(len(scores))
    rank_order = np.lexsort((tie_breakers, -scores, group_indices))
    sorted_scores = scores[rank_order]
    clicked = impressions.clicked[rank_order]
    ranks = np.arange(len(scores)) - impressions.offsets[group_indices] + 1
    click_counts = impressions.click_counts
    nan_if_undefined = np.where((click_counts > 0) & (click_counts < sizes), 1, np.nan)

    def sum_over_clicks(values: np.ndarray) -> MetricValues:
        sums = np.bincount(group_indices, values * clicked, len(impressions))
        return sums.astype(np.float64) * nan_if_undefined

    # AUC is the Mann-Whitney statistic of all impressions at once. scikit-learn's `roc_auc_score` takes
    # 2.8 ms per impression, which would add 7 s to each validation on 2,500 impressions.
    tie_groups = ((ranks == 1) | (sorted_scores != np.roll(sorted_scores, 1))).cumsum() - 1
    average_ranks = (np.bincount(tie_groups, ranks) / np.bincount(tie_groups))[tie_groups]
    inversion_counts = sum_over_clicks(average_ranks) - click_counts * (click_counts + 1) / 2
    metrics = {
        "auc": 1 - inversion_counts / (click_counts * (sizes - click_counts)),
        "mrr": sum_over_clicks(1 / ranks) / click_counts,
    }
    for k in (5, 10):
        ideal_dcg_by_click_count = np.r_[0, (1 / np.log2(np.arange(k) + 2)).cumsum()]
        ideal_dcg = ideal_dcg_by_click_count[np.minimum(click_counts, k).astype(int)]
        metrics[f"ndcg{k}"] = sum_over_clicks((ranks <= k) / np.log2(ranks + 1)) / ideal_dcg
    if embedding is not None:
        metrics |= _compute_diversity(impressions.item_indices[rank_order], impressions.offsets, embedding)
    return metrics


def _compute_diversity(
    ranked_items: IndexArray, offsets: np.ndarray, embedding: csr_array
) -> dict[str, MetricValues]:
    """Compute the intra-list average and minimum cosine distance (ILAD, ILMD) of each list's top items."""
    left_ranks, right_ranks = np.triu_indices(DIVERSITY_CUTOFF, 1)
    is_valid_pair = right_ranks < np.diff(offsets)[:, None]
    list_starts = offsets[:-1, None]
    left_vectors = embedding[ranked_items[(list_starts + left_ranks)[is_valid_pair]]]
    right_vectors = embedding[ranked_items[(list_starts + right_ranks)[is_valid_pair]]]
    distances = np.full(is_valid_pair.shape, np.nan)
    distances[is_valid_pair] = 1 - left_vectors.multiply(right_vectors).sum(axis=1)
    pair_counts = np.where(is_valid_pair.any(axis=1), is_valid_pair.sum(axis=1), np.nan)
    return {"ilad": np.nansum(distances, axis=1) / pair_counts, "ilmd": np.fmin.reduce(distances, axis=1)}


def build_diversity_embedding(documents: Sequence[Document], language: str) -> csr_array:
    """Build model-independent item vectors from the title's TF-IDF vector and the one-hot first category.

    Returns:
        (item_count, feature_count), with rows of norm 1 or 0.
    """
    titles = (Document(document.title) for document in documents)
    title_vectors = TfidfIndex.from_documents(titles, language).postings.T
    item_indices = np.array(
        [index for index, document in enumerate(documents) if document.categories], np.int32
    )
    categories, category_indices = np.unique(
        [documents[index].categories[0] for index in item_indices], return_inverse=True
    )
    category_vectors = build_binary_matrix(
        item_indices, category_indices.astype(np.int32), (len(documents), len(categories))
    )
    embedding = hstack([title_vectors, category_vectors], "csr")
    normalize_sparse_rows(embedding)
    return embedding
