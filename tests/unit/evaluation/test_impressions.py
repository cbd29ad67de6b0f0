"""Per-impression ranking and diversity metrics."""

import numpy as np
import pytest

from edgewise.data import Document, Impressions
from edgewise.evaluation.impressions import build_diversity_embedding, compute_impression_metrics
from edgewise.evaluation.metrics import compute_confidence_interval, summarize_metrics


def build_impressions(*clicked):
    sizes = list(map(len, clicked))
    item_indices = np.concatenate([np.arange(size, dtype=np.int32) for size in sizes])
    offsets = np.cumsum([0, *sizes])
    flags = np.concatenate(clicked).astype(bool)
    return Impressions(np.zeros(len(sizes), np.int32), np.zeros(len(sizes)), offsets, item_indices, flags)


def test_metrics_match_hand_computed_values():
    metrics = summarize_metrics(
        compute_impression_metrics(
            np.arange(7, 0, -1, dtype=np.float32), build_impressions([0, 1, 0, 0, 0, 1, 0])
        )
    )
    ideal = 1 + 1 / np.log2(3)
    assert {name: value for name, value in metrics.items() if "margin" not in name} == pytest.approx(
        {
            "auc": (4 + 1) / 10,
            "mrr": (1 / 2 + 1 / 6) / 2,
            "ndcg5": 1 / np.log2(3) / ideal,
            "ndcg10": (1 / np.log2(3) + 1 / np.log2(7)) / ideal,
        }
    )


def test_auc_equals_pairwise_definition_with_ties():
    rng = np.random.default_rng(0)
    clicked = [np.r_[True, False, rng.random(size) < 0.3] for size in rng.integers(9, size=50)]
    scores = [rng.integers(3, size=len(flags)).astype(np.float32) for flags in clicked]
    expected = [
        (np.sign(list_scores[is_clicked, None] - list_scores[~is_clicked]).mean() + 1) / 2
        for list_scores, is_clicked in zip(scores, clicked, strict=True)
    ]
    np.testing.assert_allclose(
        compute_impression_metrics(np.concatenate(scores), build_impressions(*clicked))["auc"], expected
    )


def test_display_order_does_not_break_ties():
    mrr = compute_impression_metrics(np.zeros(2000, np.float32), build_impressions(*[[1, 0]] * 1000))["mrr"]
    assert mrr.mean() == pytest.approx(0.75, abs=0.03)


def test_metrics_are_nan_without_both_clicked_and_unclicked_items():
    metrics = compute_impression_metrics(
        np.arange(6, dtype=np.float32), build_impressions([0, 0], [1, 1], [], [0, 1])
    )
    np.testing.assert_array_equal(metrics["auc"], [np.nan, np.nan, np.nan, 1])
    assert summarize_metrics(metrics)["mrr"] == 1


def test_diversity_averages_distinct_pairs():
    documents = [Document("oil price", categories=["money"])] * 2 + [Document("cup final")]
    metrics = compute_impression_metrics(
        np.zeros(4, np.float32), build_impressions([1, 0, 0], [1]), build_diversity_embedding(documents, "en")
    )
    np.testing.assert_allclose(metrics["ilad"], [2 / 3, np.nan], atol=1e-6)
    np.testing.assert_allclose(metrics["ilmd"], [0, np.nan], atol=1e-6)


def test_confidence_interval_ignores_nan():
    assert compute_confidence_interval(np.array([0, 1, np.nan])) == pytest.approx((0.5, 0.98))
