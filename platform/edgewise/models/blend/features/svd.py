"""Features from a truncated SVD of the degree-normalized interaction matrix."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array, diags_array

from edgewise.data import IndexArray
from edgewise.models.blend.components import ComponentInputs, FeatureExtractor
from edgewise.models.blend.embeddings import QuantizedMatrix
from edgewise.models.blend.history_profile import HistoryContext, HistoryProfile
from edgewise.models.blend.ranker import Features
from edgewise.models.blend.weighted_history import UNIFORM, build_weighting_features
from edgewise.models.linear_algebra import decompose_gram_matrix, orthonormalize_columns

_DIMENSION = 128
#: Above this item count, the dimension is halved.
_MAX_FULL_DIMENSION_ITEMS = 200_000
_POWER_ITERATION_COUNT = 4
#: The number of leading components that each group of features uses. None means all.
_RANKS = {"svd_16": 16, "svd_48": 48, "svd_full": None}


@dataclass(frozen=True, eq=False)
class SvdFeatures(FeatureExtractor[HistoryProfile]):
    """The similarity between an item and the history at several ranks.

    Attributes:
        item_vectors: The scaled right singular vectors, by descending singular value.
    """

    item_vectors: QuantizedMatrix

    @classmethod
    def fit(cls, inputs: ComponentInputs) -> Self | None:
        """Compute the singular vectors by subspace iteration, if there are interactions."""
        user_items = inputs.dataset.user_items
        if not user_items.nnz:
            return None
        item_count = user_items.shape[1]
        item_degrees = user_items.sum(axis=0)
        item_scales = (item_degrees + 0.5 * item_degrees.mean()) ** np.float32(-0.5)
        user_scales = (user_items.sum(axis=1) + 2) ** np.float32(-0.5)
        matrix = csr_array(diags_array(user_scales) @ user_items @ diags_array(item_scales))
        transposed = matrix.T.tocsr()

        dimension = _DIMENSION if item_count <= _MAX_FULL_DIMENSION_ITEMS else _DIMENSION // 2
        rng = np.random.default_rng(inputs.seed)
        basis = rng.standard_normal((item_count, min(dimension, item_count)), np.float32)
        for _ in range(_POWER_ITERATION_COUNT):
            basis = orthonormalize_columns(transposed @ (matrix @ basis))
        eigenvalues, eigenvectors = decompose_gram_matrix(matrix @ basis)
        rotation = eigenvectors * np.sqrt(eigenvalues / eigenvalues[-1])
        vectors = basis @ rotation[:, ::-1].astype(np.float32)
        vector_scales = item_scales * np.sqrt(item_degrees.sum() / dimension)
        return cls(QuantizedMatrix.from_floats(vectors * vector_scales[:, None]))

    def extract_features(self, context: HistoryContext, item_indices: IndexArray) -> Features:
        """Return, for each rank, the cosine per weighting and the product with the normalized user vector."""
        history = context.profile.collaborative_history
        user_vectors = history.recency_weights @ self.item_vectors[history.item_indices]
        item_vectors = self.item_vectors[item_indices]
        features: Features = {}
        for name, rank in _RANKS.items():
            users = user_vectors[:, :rank]
            items = item_vectors[:, :rank]
            item_norms = np.sqrt(np.einsum("ij,ij->i", items, items)) + 1e-9
            products = (users / (np.linalg.norm(users, axis=1, keepdims=True) + 1e-9)) @ items.T
            features |= build_weighting_features(name, products / item_norms)
            features[f"{name}_product"] = np.arcsinh(products[UNIFORM] * 5)
        return features
