"""Node embeddings from the expected random walk matrix, without sampling walks.

Skip-gram on walks implicitly factorizes a polynomial of the transition matrix. This module factorizes such
a polynomial directly, by subspace iteration.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from edgewise.data import FloatArray
from edgewise.models.linear_algebra import decompose_gram_matrix, orthonormalize_columns
from edgewise_workers.trainers.voprec.progress import ProgressRange

_WALK_STEP_COUNT = 3
#: The self-loop weight of the lazy walk, which makes walks shorter than `_WALK_STEP_COUNT` contribute.
_SELF_LOOP_WEIGHT = 0.5
#: The fraction of the mean weighted degree that is added to each node's. Without it, small connected
#: components take up the leading eigenvectors.
_DEGREE_REGULARIZATION = 0.5
_ITERATION_COUNT = 3


def _build_transition_matrix(graph: csr_array) -> csr_array:
    """Return the lazy walk's symmetric transition matrix, `D^-1/2 W D^-1/2 + _SELF_LOOP_WEIGHT * I`."""
    degrees = graph.sum(axis=1)
    scale = diags_array((degrees + _DEGREE_REGULARIZATION * degrees.mean()) ** -0.5)
    return csr_array(scale @ graph @ scale + _SELF_LOOP_WEIGHT * eye_array(graph.shape[0]), dtype=np.float32)


def factorize_walk_matrix(graph: csr_array, dimension: int, seed: int, progress: ProgressRange) -> FloatArray:
    """Project each node's row of the three-step walk matrix onto that matrix's leading eigenvectors.

    Returns:
        `(node_count, dimension)`, zero for an isolated node. The result is exact if at most `dimension`
        nodes have edges.
    """
    embeddings = np.zeros((graph.shape[0], dimension), np.float32)
    connected_nodes = np.flatnonzero(np.diff(graph.indptr))
    if not len(connected_nodes):
        return embeddings
    transitions = _build_transition_matrix(graph[connected_nodes][:, connected_nodes])
    if len(connected_nodes) <= dimension:
        basis = np.eye(len(connected_nodes), dtype=np.float32)
    else:
        basis = np.random.default_rng(seed).standard_normal((len(connected_nodes), dimension), np.float32)
        for iteration in range(_ITERATION_COUNT):
            progress.report_fraction(iteration / (_ITERATION_COUNT + 1))
            basis = transitions @ basis
            progress.report_fraction((iteration + 0.5) / (_ITERATION_COUNT + 1))
            basis = orthonormalize_columns(transitions @ basis)
    progress.report_fraction(_ITERATION_COUNT / (_ITERATION_COUNT + 1))
    eigenvalues, eigenvectors = decompose_gram_matrix(transitions @ basis)
    coordinates = (eigenvectors * eigenvalues ** (_WALK_STEP_COUNT / 2)).astype(np.float32)
    embeddings[connected_nodes, : len(eigenvalues)] = basis @ coordinates
    return embeddings
