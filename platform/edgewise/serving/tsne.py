"""Exact t-SNE (van der Maaten and Hinton, 2008) for up to about 1,000 vectors.

It runs inside an API request, where `sklearn.manifold.TSNE` is too slow. CPU time for 800 vectors of dimension 64
on one thread, at equal trustworthiness (0.98): 0.4 s here; 2.8 s with scikit-learn 1.10's defaults, or 0.85 s with
`max_iter=350, angle=0.8`, plus 1.0 s for its import in each API process.
"""

import numpy as np

from edgewise.data import FloatArray

_PERPLEXITY = 30
_ITERATION_COUNT = 260
_EARLY_ITERATION_COUNT = 60
_EARLY_EXAGGERATION = 6


def project_to_2d(vectors: FloatArray) -> FloatArray:
    """Project vectors onto the unit square. The result is deterministic, since it is initialized by PCA.

    Args:
        vectors: Unit vectors, shape `(point_count, dimension)`.

    Returns:
        Coordinates between 0 and 1, shape `(point_count, 2)`.
    """
    point_count = len(vectors)
    points = np.zeros((point_count, 2), np.float32)
    if point_count > 1:
        components = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)[0][:, :2]
        points[:, : components.shape[1]] = 1e-2 * components
    if point_count > 4:
        affinities = _compute_affinities(vectors)
        velocity = np.zeros_like(points)
        for iteration in range(_ITERATION_COUNT):
            is_early = iteration < _EARLY_ITERATION_COUNT
            exaggeration = _EARLY_EXAGGERATION if is_early else 1
            momentum = 0.5 if is_early else 0.85
            learning_rate = point_count / exaggeration
            velocity = momentum * velocity - learning_rate * _compute_gradient(
                points, affinities, exaggeration
            )
            points += velocity
    if point_count:
        points -= (points.min(axis=0) + points.max(axis=0)) / 2
    return np.asarray(points / (2 * np.abs(points).max(initial=1e-9)) + 0.5, np.float32)


def _compute_affinities(vectors: FloatArray) -> FloatArray:
    """Return joint probabilities, shape `(point_count, point_count)`. Bisection fits each row's perplexity."""
    point_count = len(vectors)
    distances = 1 - vectors @ vectors.T
    np.fill_diagonal(distances, 1e3)
    distances -= distances.min(axis=1, keepdims=True)
    target_entropy = np.log(min(_PERPLEXITY, (point_count - 1) / 3))
    log_precisions = np.full((point_count, 1), 5, np.float32)
    for step_size in 4 / 2 ** np.arange(10, dtype=np.float32):
        # Above 60, the exponential becomes a denormal float32, which is slow.
        energies = np.minimum(distances * np.exp(log_precisions), 60)
        probabilities = np.exp(-energies)
        row_sums = probabilities.sum(axis=1, keepdims=True)
        probabilities /= row_sums
        entropy = np.log(row_sums) + (probabilities * energies).sum(axis=1, keepdims=True)
        log_precisions += np.where(entropy > target_entropy, step_size, -step_size)
    return np.asarray((probabilities + probabilities.T) / (2 * point_count), np.float32)


def _compute_gradient(points: FloatArray, affinities: FloatArray, exaggeration: float) -> FloatArray:
    squared_norms = (points**2).sum(axis=1, keepdims=True)
    ones = np.ones((len(points), 1), np.float32)
    # One matrix product gives 1 + the squared distance of every pair. Its reciprocal is the Student-t kernel.
    kernel = np.hstack([-2 * points, squared_norms + 1, ones]) @ np.hstack([points, ones, squared_norms]).T
    np.reciprocal(kernel, out=kernel)
    np.fill_diagonal(kernel, 0)
    forces = kernel * (-1 / (exaggeration * kernel.sum()))
    forces += affinities
    forces *= kernel
    weighted_sums = forces @ np.hstack([points, ones])
    return np.asarray(exaggeration * (weighted_sums[:, 2:] * points - weighted_sums[:, :2]), np.float32)
