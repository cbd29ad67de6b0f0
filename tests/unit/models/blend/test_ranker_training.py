"""The loss and the training loop of the blend's ranker."""

from dataclasses import replace

import numpy as np
import pytest

from edgewise.models.blend.ranker import Ranker
from edgewise_workers.trainers.blend.listwise_loss import GroupBatch, compute_gradient
from edgewise_workers.trainers.blend.ranker_training import Fold, train_ranker
from edgewise_workers.trainers.blend.ranking_groups import RankingGroup


def generate_groups(group_count, compute_utility):
    """Return groups of 12 items with three features. The item with the highest utility is relevant."""
    all_features = np.random.default_rng(0).normal(size=(group_count, 12, 3)).astype(np.float32)
    item_indices = np.arange(12)
    return [
        RankingGroup(0, item_indices, features, 10, item_indices == compute_utility(features).argmax())
        for features in all_features
    ]


def test_gradient_matches_finite_difference_of_served_scores():
    rng = np.random.default_rng(1)
    groups = generate_groups(4, lambda features: features[:, 0])
    template = Ranker.from_coefficients(dict.fromkeys("abc", 0))
    shapes = {
        "linear_weights": (3,),
        "hidden_weights": (3, 5),
        "context_weights": (3, 5),
        "hidden_bias": (5,),
        "output_weights": (5,),
    }
    weights = {name: rng.normal(size=shape) for name, shape in shapes.items()}
    direction = {name: rng.normal(size=shape) for name, shape in shapes.items()}

    def compute_loss(step_size):
        ranker = replace(template, **{name: weights[name] + step_size * direction[name] for name in shapes})
        loss = 0
        for group in groups:
            scores = ranker.score(group.features, group.candidate_count)
            loss += np.logaddexp.reduce(scores) - scores[group.labels][0]
        return loss

    batch = GroupBatch.from_groups(groups, np.arange(3), template, rng)
    gradient = compute_gradient(replace(template, **weights), batch)
    derivative = gradient @ np.concatenate([array.ravel() for array in direction.values()])
    assert derivative == pytest.approx((compute_loss(1e-6) - compute_loss(-1e-6)) / 2e-6, rel=1e-3)


def test_ranker_learns_product_of_features():
    groups = generate_groups(900, lambda features: features[:, 0] * features[:, 1])
    folds = [Fold(groups[:700], groups[700:800])] * 2
    ranker = train_ranker(folds, ["a", "b", "c"], ["a", "b"], unit_count=16, seed=0).ranker
    assert ranker.feature_names == ["a", "b"]
    hits = [group.labels[ranker.score(group.features[:, :2], 10).argmax()] for group in groups[800:]]
    assert np.mean(hits) > 0.6
