"""Top-k ranking metrics, link prediction metrics and confidence intervals."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgewise.data import BoolArray, FloatArray

_Z_SCORE_95 = 1.96


def compute_ranking_metrics(hits: BoolArray, relevant_counts: NDArray[np.int64]) -> dict[str, np.ndarray]:
    """Compute precision, recall, F1, NDCG, MAP and MRR at k for each query.

    NDCG and MAP are normalized by the ideal list of length k, not by all relevant items of the query.

    Args:
        hits: (query_count, k), whether the item at each rank is relevant.
        relevant_counts: (query_count,), the number of relevant items of each query.

    Returns:
        An array of shape (query_count,) for each metric name.
    """
    k = hits.shape[1]
    ranks = np.arange(1, k + 1)
    discounts = 1 / np.log2(ranks + 1)
    hit_counts = hits.sum(axis=1)
    max_hit_counts = np.minimum(relevant_counts, k)
    return {
        "precision": hit_counts / k,
        "recall": hit_counts / relevant_counts,
        "f1": 2 * hit_counts / (k + relevant_counts),
        "ndcg": hits @ discounts / discounts.cumsum()[max_hit_counts - 1],
        "map": (hits * hits.cumsum(axis=1) / ranks).sum(axis=1) / max_hit_counts,
        "mrr": (hits / ranks).max(axis=1),
    }


def compute_link_metrics(positive_scores: FloatArray, negative_scores: FloatArray) -> dict[str, float]:
    """Compute AUC-ROC, in which a tie counts as half, and AUC-PR as average precision."""
    # The import takes a second, which the API and the CLI must not spend at startup.
    from sklearn.metrics import average_precision_score, roc_auc_score

    labels = np.repeat([True, False], [len(positive_scores), len(negative_scores)])
    # Dense ranks preserve both metrics, and scikit-learn rejects the infinite scores of masked items.
    ranks = np.unique(np.concatenate([positive_scores, negative_scores]), return_inverse=True)[1]
    return {
        "auc_roc": float(roc_auc_score(labels, ranks)),
        "auc_pr": float(average_precision_score(labels, ranks)),
    }


class ConfidenceInterval(NamedTuple):
    """A sample mean and the half-width of its 95% confidence interval."""

    mean: float
    half_width: float


def compute_confidence_interval(values: np.ndarray) -> ConfidenceInterval:
    """Compute the normal-approximation interval for the mean of `values`, ignoring NaN.

    For a paired test, pass the per-query differences of two models: the first wins if `mean > half_width`.
    """
    values = values[~np.isnan(values)]
    standard_deviation = values.std(ddof=1) if len(values) > 1 else 0
    half_width = _Z_SCORE_95 * standard_deviation / np.sqrt(len(values))
    return ConfidenceInterval(float(values.mean()), float(half_width))


def summarize_metrics(per_query_metrics: Mapping[str, np.ndarray]) -> dict[str, float]:
    """Return each metric's mean as NAME and its confidence half-width as NAME_margin.

    A metric that is NaN for every query is omitted.
    """
    intervals = {
        name: compute_confidence_interval(values)
        for name, values in per_query_metrics.items()
        if not np.isnan(values).all()
    }
    means = {name: interval.mean for name, interval in intervals.items()}
    half_widths = {f"{name}_margin": interval.half_width for name, interval in intervals.items()}
    return means | half_widths


def get_primary_metric_name(metrics: Mapping[str, float]) -> str | None:
    """Return the name of the metric by which model versions are compared, or None if `metrics` has none."""
    return next((name for name in ("auc", "ndcg", "mrr") if name in metrics), None)
