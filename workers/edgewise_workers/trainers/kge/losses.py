"""Losses over the distance `|query - target|`, summed over a batch, with their analytic gradients.

A query vector is `p(anchor) + r`. `queries` and `targets` have shape (2, triple_count, dimension), with the
head queries first and the tail queries second.
"""

from typing import NamedTuple

import numpy as np

from edgewise.data import BoolArray, FloatArray

#: Added under each square root, so that the gradient is defined at distance zero.
DISTANCE_EPSILON = 1e-4


class LossAndGradients(NamedTuple):
    """A loss and its gradients, each with the shape of the corresponding input."""

    loss: float
    query_gradients: FloatArray
    target_gradients: FloatArray
    negative_gradients: FloatArray


def compute_margin_loss(
    queries: FloatArray, targets: FloatArray, negatives: FloatArray, is_corrupted: BoolArray, margin: float
) -> LossAndGradients:
    """Compute `max(0, margin + distance(target) - distance(negative))`.

    Args:
        queries: (2, triple_count, dimension).
        targets: Same shape as `queries`.
        negatives: Same shape as `queries`, one negative per query.
        is_corrupted: (2, triple_count), the queries that contribute to the loss.
        margin: The required difference between the two distances.
    """
    target_distances, target_directions = _compute_norms_and_directions(queries - targets)
    negative_distances, negative_directions = _compute_norms_and_directions(queries - negatives)
    violations = np.maximum(margin + target_distances - negative_distances, 0) * is_corrupted
    is_violated = (violations > 0)[:, :, None]
    target_terms = target_directions * is_violated
    negative_terms = negative_directions * is_violated
    return LossAndGradients(
        float(violations.sum()), target_terms - negative_terms, -target_terms, negative_terms
    )


def compute_softmax_loss(
    queries: FloatArray,
    targets: FloatArray,
    negatives: FloatArray,
    expected_counts: FloatArray,
    is_false_negative: BoolArray,
    temperature: float,
) -> LossAndGradients:
    """Compute the sampled softmax cross-entropy of each target, with the logits `-distance / temperature`.

    Args:
        queries: (2, triple_count, dimension).
        targets: Same shape as `queries`.
        negatives: (2, negative_count, dimension), shared by all queries of a side.
        expected_counts: (2, negative_count). Dividing each negative's term by its expected count makes their
            sum an estimate of the sum over all entities.
        is_false_negative: (2, triple_count, negative_count), the terms to omit.
        temperature: The divisor of the distances.
    """
    target_distances, target_directions = _compute_norms_and_directions(queries - targets)
    distances = (-2 * queries) @ negatives.mT
    distances += np.vecdot(queries, queries)[:, :, None] + DISTANCE_EPSILON
    distances += np.vecdot(negatives, negatives)[:, None]
    np.maximum(distances, DISTANCE_EPSILON, out=distances)
    np.sqrt(distances, out=distances)
    np.copyto(distances, np.inf, where=is_false_negative)

    # Subtracting the largest logit keeps the exponentials finite.
    min_distances = np.minimum(distances.min(axis=2), target_distances)
    weights = min_distances[:, :, None] - distances
    weights *= 1 / temperature
    np.exp(weights, out=weights)
    weights *= 1 / expected_counts[:, None]
    target_logits = (min_distances - target_distances) / temperature
    negative_sums = weights.sum(axis=2)
    partitions = np.exp(target_logits) + negative_sums

    # The gradient by a negative's distance is -probability / temperature, along (query - negative) / distance.
    weights *= (1 / (partitions * temperature))[:, :, None]
    weights /= distances
    target_terms = target_directions * (negative_sums / (partitions * temperature))[:, :, None]
    return LossAndGradients(
        loss=float((np.log(partitions) - target_logits).sum()),
        query_gradients=weights @ negatives - weights.sum(axis=2)[:, :, None] * queries + target_terms,
        target_gradients=-target_terms,
        negative_gradients=weights.mT @ queries - weights.sum(axis=1)[:, :, None] * negatives,
    )


def _compute_norms_and_directions(differences: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the smoothed norm of each difference vector, and the gradient of that norm."""
    norms = np.sqrt(np.vecdot(differences, differences) + DISTANCE_EPSILON)
    return norms, differences / norms[:, :, None]
