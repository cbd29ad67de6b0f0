"""Features from EASE (Steck, 2019), a dense linear item-to-item model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edgewise.data import FloatArray, IndexArray
from edgewise.models.blend.arrays import take_rows
from edgewise.models.blend.components import ComponentInputs, FeatureExtractor
from edgewise.models.blend.embeddings import QuantizedMatrix
from edgewise.models.blend.history_profile import HistoryContext, HistoryProfile
from edgewise.models.blend.ranker import Features
from edgewise.models.blend.weighted_history import UNIFORM, build_weighting_features

_MAX_MODEL_ITEMS = 2500


def compute_l2_regularization(user_counts: FloatArray, total_user_count: int) -> FloatArray:
    """Return each item's L2 penalty. It grows with user activity, which makes the Gram matrix noisy."""
    return 5 + 4 * user_counts.sum() / total_user_count + 0.3 * user_counts


@dataclass(frozen=True, eq=False)
class EaseFeatures(FeatureExtractor[HistoryProfile]):
    """An EASE model of the most popular items.

    Attributes:
        model_indices: The `(item_count + 1,)` index of each item in `weights`. An item outside the model has the
            index of the last row and column, which are zero.
        weights: The item-to-item weights.
    """

    model_indices: IndexArray
    weights: QuantizedMatrix

    @classmethod
    def fit(cls, inputs: ComponentInputs) -> Self | None:
        """Fit the model in a refit, or if the most popular items have more than half of the (user, item) pairs."""
        # Only training needs LAPACK, so serving does not pay for the import.
        from scipy.linalg import lapack

        user_items = inputs.dataset.user_items
        user_counts = np.bincount(user_items.indices, minlength=user_items.shape[1])
        model_size = min(_MAX_MODEL_ITEMS, int(np.count_nonzero(user_counts)))
        model_items = np.argsort(-user_counts, kind="stable")[:model_size]
        if inputs.previous is None and 2 * user_counts[model_items].sum() <= user_counts.sum():
            return None
        matrix = user_items[:, model_items]
        gram = (matrix.T @ matrix).toarray()
        gram[np.diag_indices_from(gram)] += compute_l2_regularization(gram.diagonal(), matrix.shape[0])
        cholesky_factor, _ = lapack.spotrf(gram)
        inverse, _ = lapack.spotri(cholesky_factor)
        upper_triangle = np.triu(inverse, 1)
        weights = -(upper_triangle + upper_triangle.T) / inverse.diagonal()
        model_indices = np.full(len(user_counts) + 1, model_size, np.int32)
        model_indices[model_items] = np.arange(model_size)
        return cls(model_indices, QuantizedMatrix.from_floats(np.pad(weights, ((0, 0), (0, 1)))))

    def predict_scores(
        self, history_indices: IndexArray, weightings: FloatArray, item_indices: IndexArray
    ) -> FloatArray:
        """Return `(weighting_count, len(item_indices))` scores, which are zero for items outside the model."""
        scores = weightings @ self.weights[take_rows(self.model_indices, history_indices)]
        return scores[:, take_rows(self.model_indices, item_indices)]

    def extract_features(self, context: HistoryContext, item_indices: IndexArray) -> Features:
        """Return the score for each weighting of the history, and the unnormalized score."""
        history = context.profile.collaborative_history
        scores = self.predict_scores(history.item_indices, history.recency_weights, item_indices)
        features = build_weighting_features("ease", np.arcsinh(scores * 200))
        features["ease_sum"] = scores[UNIFORM] * len(history.item_indices)
        return features
