"""Fits the weights of the linear term. The network is then trained on the residual."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from edgewise.data import FloatArray

#: The prior weight of the first feature, the mean title cosine. The other prior weights are zero.
_PRIOR_SIMILARITY_WEIGHT = 3.0
#: The strength of the L2 penalty toward the prior weights, in clicks.
_L2_REGULARIZATION = 30.0
#: Bounds the standardization, so that a nearly constant feature cannot get a large weight from a few clicks.
_MIN_STANDARD_DEVIATION = 0.03


def fit_linear_weights(features: FloatArray) -> FloatArray:
    """Fit a softmax regression over each sample's candidates.

    Args:
        features: `(sample_count, candidate_count, feature_count)`. Candidate 0 is the clicked item.

    Returns:
        `(feature_count,)`. Without samples, the prior weights.
    """
    sample_count, candidate_count, feature_count = features.shape
    prior_weights = np.zeros(feature_count, np.float32)
    prior_weights[0] = _PRIOR_SIMILARITY_WEIGHT
    if not sample_count:
        return prior_weights
    centered = (features - features.mean(axis=1, keepdims=True)).reshape(-1, feature_count)
    scales = np.maximum(centered.std(axis=0), _MIN_STANDARD_DEVIATION)

    def compute_loss_and_gradient(offsets: np.ndarray) -> tuple[float, np.ndarray]:
        logits = centered @ (prior_weights + offsets / scales).astype(np.float32)
        log_probabilities = log_softmax(logits.reshape(sample_count, candidate_count), axis=1)
        residuals = np.exp(log_probabilities) - (np.arange(candidate_count) == 0)
        loss = -log_probabilities[:, 0].sum(dtype=np.float64) + _L2_REGULARIZATION * offsets @ offsets / 2
        gradient = residuals.ravel() @ centered / scales + _L2_REGULARIZATION * offsets
        return loss / sample_count, gradient / sample_count

    result = minimize(
        compute_loss_and_gradient,
        np.zeros(feature_count),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": 50},
    )
    return (prior_weights + result.x / scales).astype(np.float32)
