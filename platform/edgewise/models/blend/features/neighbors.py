"""Item-based nearest-neighbor features."""

from typing import Self

import numpy as np

from edgewise.data import IndexArray
from edgewise.models.blend.arrays import scale_log
from edgewise.models.blend.components import ComponentInputs, FeatureExtractor
from edgewise.models.blend.generators.history import compute_neighbor_scores
from edgewise.models.blend.history_profile import HistoryContext, HistoryProfile
from edgewise.models.blend.ranker import Features
from edgewise.models.blend.weighted_history import UNIFORM, build_weighting_features

_NEAREST_NEIGHBOR_COUNT = 10


class CooccurrenceFeatures(FeatureExtractor[HistoryProfile]):
    """Aggregates of the co-occurrence cosines between an item and the history's items."""

    def extract_features(self, context: HistoryContext, item_indices: IndexArray) -> Features:
        """Return weighted means, the maximum and two-hop sums of the cosines."""
        table = context.items.tables.cooccurrence
        history = context.profile.collaborative_history
        weights = history.recency_weights[UNIFORM]
        user_counts = context.profile.get_user_counts(history.item_indices) + 1
        # A popular item's neighbor list has no room for a rare item, but the rare item's list contains it.
        cosines = np.maximum(
            table.get_weights(history.item_indices, item_indices),
            table.get_weights(item_indices, history.item_indices).T,
        )
        weighted_cosines = cosines * (weights * len(weights))[:, None]

        neighbors, neighbor_weights = table.get_neighbors(item_indices)
        weight_sums = neighbor_weights.sum(axis=1) + 1e-6
        neighbor_scores = compute_neighbor_scores(context).values.take(neighbors)
        two_hop_sums = np.einsum("ij,ij->i", neighbor_scores, neighbor_weights)
        nearest = np.s_[:, :_NEAREST_NEIGHBOR_COUNT]
        nearest_two_hop_sums = np.einsum("ij,ij->i", neighbor_scores[nearest], neighbor_weights[nearest])

        mean_cosines = scale_log(history.recency_weights @ cosines, 1e-3)
        return build_weighting_features("cooccurrence", mean_cosines) | {
            "cooccurrence_with_rare": scale_log((weights / np.sqrt(user_counts)) @ cosines, 3e-4),
            "cooccurrence_with_popular": scale_log((weights * np.sqrt(user_counts)) @ cosines, 3e-3),
            "cooccurrence_sqrt": scale_log(weights @ np.sqrt(cosines), 1e-2),
            "cooccurrence_squared": scale_log(weights @ cosines**2, 1e-4),
            "cooccurrence_max": scale_log(weighted_cosines.max(axis=0, initial=0), 1e-2),
            "cooccurrence_coverage": scale_log(weights @ (cosines > 0), 0.05),
            "cooccurrence_share": scale_log(weighted_cosines.sum(axis=0) / weight_sums, 1e-2),
            "two_hop_cooccurrence": scale_log(two_hop_sums / weight_sums, 1e-3),
            "two_hop_cooccurrence_nearest": scale_log(nearest_two_hop_sums, 1e-3),
            "neighbor_weight_sum": np.log1p(weight_sums),
            "history_popularity": float(weights @ np.log(user_counts)),
        }


class TransitionFeatures(FeatureExtractor[HistoryProfile]):
    """How often users chose an item soon after the history's items."""

    @classmethod
    def fit(cls, inputs: ComponentInputs) -> Self | None:
        """Return the extractor if the blend has a transition table."""
        return cls() if inputs.tables.transitions else None

    def extract_features(self, context: HistoryContext, item_indices: IndexArray) -> Features:
        """Return the mean transition weight for each weighting of the history."""
        assert context.items.tables.transitions
        history = context.profile.collaborative_history
        weights = context.items.tables.transitions.get_weights(history.item_indices, item_indices)
        return build_weighting_features("transition", scale_log(history.recency_weights @ weights, 1e-3))
