"""The learned function from an item's features to its score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgewise.data import FloatArray

#: Features by name. Each has one value per item, or a single value for all items.
type Features = dict[str, np.ndarray | float]

#: Standardized features are clipped to this many standard deviations.
MAX_Z_SCORE = 5.0


def build_feature_matrix(features: Features, feature_names: list[str], item_count: int) -> FloatArray:
    """Return the named features as an `(item_count, len(feature_names))` matrix."""
    columns = np.empty((len(feature_names), item_count), np.float32)
    for column, name in zip(columns, feature_names, strict=True):
        column[:] = features[name]
    return columns.T


@dataclass(frozen=True, eq=False)
class Ranker:
    """A linear term plus one hidden ReLU layer, which also receives each feature's mean over the candidates.

    The difference between two scores is the log ratio of the items' probabilities of being chosen.

    Attributes:
        feature_names: The input features, in column order.
        feature_means: The `(feature_count,)` offsets for standardization.
        feature_scales: The `(feature_count,)` divisors for standardization.
        linear_weights: The `(feature_count,)` weights of the linear term.
        hidden_weights: The `(feature_count, unit_count)` weights of an item's features.
        context_weights: The `(feature_count, unit_count)` weights of the candidates' mean features.
        hidden_bias: The `(unit_count,)` bias of the hidden layer.
        output_weights: The `(unit_count,)` weights of the hidden units.
    """

    feature_names: list[str]
    feature_means: FloatArray
    feature_scales: FloatArray
    linear_weights: FloatArray
    hidden_weights: FloatArray
    context_weights: FloatArray
    hidden_bias: FloatArray
    output_weights: FloatArray

    @classmethod
    def from_coefficients(cls, coefficients: Mapping[str, float]) -> Ranker:
        """Return a ranker that computes a weighted sum of the raw features."""
        feature_count = len(coefficients)
        return cls(
            feature_names=list(coefficients),
            feature_means=np.zeros(feature_count, np.float32),
            feature_scales=np.ones(feature_count, np.float32),
            linear_weights=np.array(list(coefficients.values()), np.float32),
            hidden_weights=np.zeros((feature_count, 0), np.float32),
            context_weights=np.zeros((feature_count, 0), np.float32),
            hidden_bias=np.zeros(0, np.float32),
            output_weights=np.zeros(0, np.float32),
        )

    @classmethod
    def from_ensemble(cls, rankers: Sequence[Ranker]) -> Ranker:
        """Return one wider ranker that averages `rankers`, which must share features and standardization."""
        return replace(
            rankers[0],
            linear_weights=np.mean([ranker.linear_weights for ranker in rankers], axis=0),
            hidden_weights=np.hstack([ranker.hidden_weights for ranker in rankers]),
            context_weights=np.hstack([ranker.context_weights for ranker in rankers]),
            hidden_bias=np.concatenate([ranker.hidden_bias for ranker in rankers]),
            output_weights=np.concatenate([ranker.output_weights for ranker in rankers]) / len(rankers),
        )

    def score(self, features: FloatArray, candidate_count: int) -> FloatArray:
        """Score items.

        Args:
            features: The `(item_count, feature_count)` raw features.
            candidate_count: The number of leading rows that the context mean is taken over. 0 means all.
        """
        inputs = (features - self.feature_means) / self.feature_scales
        if not len(self.output_weights):
            return inputs @ self.linear_weights
        inputs = inputs.clip(-MAX_Z_SCORE, MAX_Z_SCORE)
        bias = inputs[: candidate_count or None].mean(axis=0) @ self.context_weights + self.hidden_bias
        activations = np.maximum(inputs @ self.hidden_weights + bias, 0)
        return inputs @ self.linear_weights + activations @ self.output_weights
