"""Orthonormalization and eigendecomposition of tall matrices, through their small Gram matrix."""

import numpy as np

from edgewise.data import FloatArray


def orthonormalize_columns(matrix: FloatArray) -> FloatArray:
    """Return an orthonormal basis of the column space. On a tall matrix this is several times faster than QR."""
    eigenvalues, eigenvectors = decompose_gram_matrix(matrix)
    return matrix @ (eigenvectors / np.sqrt(eigenvalues)).astype(np.float32)


def decompose_gram_matrix(matrix: FloatArray) -> tuple[np.ndarray, np.ndarray]:
    """Decompose `matrix.T @ matrix`, and drop the directions that are only rounding error.

    Returns:
        The `(rank,)` eigenvalues in ascending order and the `(column_count, rank)` eigenvectors.
    """
    eigenvalues, eigenvectors = np.linalg.eigh((matrix.T @ matrix).astype(np.float64))
    is_significant = eigenvalues > 1e-6 * eigenvalues[-1]
    return eigenvalues[is_significant], eigenvectors[:, is_significant]
