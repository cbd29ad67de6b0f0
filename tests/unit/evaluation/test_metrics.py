"""Ranking metrics, link prediction metrics and top-k selection."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgewise.evaluation.metrics import (
    compute_confidence_interval,
    compute_link_metrics,
    compute_ranking_metrics,
)
from edgewise.scoring.top_k import MASKED_SCORE, select_top_k


def test_ranking_metrics_are_normalized_by_ideal_list_of_length_k():
    metrics = compute_ranking_metrics(np.array([[False, True, True]]), np.array([5]))
    ideal = 1 + 1 / np.log2(3) + 1 / 2
    expected = {"precision": 2 / 3, "recall": 2 / 5, "f1": 1 / 2, "mrr": 1 / 2, "map": (1 / 2 + 2 / 3) / 3}
    assert {name: values[0] for name, values in metrics.items()} == pytest.approx(
        expected | {"ndcg": (ideal - 1) / ideal}
    )


def test_link_metrics_count_ties_as_half():
    metrics = compute_link_metrics(np.array([3.0, 1.0]), np.array([1.0, 2.0]))
    assert metrics == pytest.approx({"auc_roc": 2.5 / 4, "auc_pr": (1 + 2 / 4) / 2})


def test_confidence_interval_ignores_nan():
    assert compute_confidence_interval(np.array([0.0, 2.0, np.nan])) == pytest.approx((1, 1.96))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(size=st.integers(0, 3000), k=st.integers(1, 40), distinct_score_count=st.sampled_from([2, 50, 10**6]))
def test_top_k_equals_full_stable_sort(size, k, distinct_score_count):
    scores = np.random.default_rng(size).integers(distinct_score_count, size=size).astype(np.float32)
    scores[scores % 2 == 0] = MASKED_SCORE
    assert select_top_k(scores, k).tolist() == [
        index for index in np.argsort(-scores, kind="stable")[:k] if scores[index] > MASKED_SCORE
    ]


def test_link_metrics_accept_masked_scores():
    metrics = compute_link_metrics(np.array([1.0, -np.inf]), np.array([0.0, -np.inf]))
    assert metrics["auc_roc"] == pytest.approx(2.5 / 4)
