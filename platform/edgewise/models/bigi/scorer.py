"""BiGI's scorers. Both run the user side of the encoder, so they can score histories not seen in training."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from edgewise.data import (
    BoolArray,
    FloatArray,
    IndexArray,
    create_empty_indices,
    find_unique_indices,
    normalize_rows,
)
from edgewise.scoring.scorer import UserQuery
from edgewise.scoring.vector_scorer import VectorScorer


def _apply_leaky_relu(values: FloatArray, slope: float) -> FloatArray:
    return np.maximum(values, slope * values)


@dataclass(frozen=True, eq=False)
class UserEncoder:
    """The user side of the bipartite graph encoder, with the item side precomputed.

    U = mean(inputs), and each layer computes U = [LeakyReLU(mean(messages)) | U] W3. The means are over the
    distinct trained items of a history.

    Attributes:
        inputs: (item_count, dimension), with zero rows for items that had no training interactions.
        messages: (layer_count, item_count, dimension).
        output_weights: (layer_count, 2 * dimension, dimension), the matrix W3 of each layer.
        slope: The negative slope of LeakyReLU.
    """

    inputs: FloatArray
    messages: FloatArray
    output_weights: FloatArray
    slope: float

    @cached_property
    def _is_trained(self) -> BoolArray:
        return np.asarray(self.inputs.any(axis=1))

    def __call__(self, histories: Sequence[IndexArray]) -> FloatArray:
        """Encode histories of item indices as unnormalized vectors, shape (history_count, dimension)."""
        averaging_matrix = self._build_averaging_matrix(histories)
        user_vectors = averaging_matrix @ self.inputs
        for messages, output_weight in zip(self.messages, self.output_weights, strict=True):
            aggregated = _apply_leaky_relu(averaging_matrix @ messages, self.slope)
            user_vectors = np.hstack([aggregated, user_vectors]) @ output_weight
        return user_vectors

    def _build_averaging_matrix(self, histories: Sequence[IndexArray]) -> csr_array:
        """Build the row-normalized (history_count, item_count) matrix of the distinct trained items."""
        item_count = len(self.inputs)
        history_indices = np.arange(len(histories)).repeat(list(map(len, histories)))
        item_indices = np.concatenate([create_empty_indices(), *histories])
        pair_keys = (history_indices * item_count + item_indices)[self._is_trained[item_indices]]
        history_indices, item_indices = np.divmod(find_unique_indices(pair_keys), item_count)
        lengths = np.bincount(history_indices, minlength=len(histories))
        weights = 1 / lengths[history_indices].astype(np.float32)
        return csr_array((weights, item_indices, np.r_[0, lengths.cumsum()]), (len(histories), item_count))


@dataclass(frozen=True, eq=False)
class EncoderScorer(VectorScorer):
    """Scores items by their cosine similarity to the encoded history.

    Attributes:
        has_user_embeddings: If false, a query's stored vector is not a trained embedding but an outdated
            encoding of its history, and is ignored.
    """

    encoder: UserEncoder
    has_user_embeddings: bool

    def compute_user_vectors(self, queries: Sequence[UserQuery]) -> FloatArray:
        """Return a unit vector for each query, or zero if it has neither an embedding nor a trained item."""
        vectors = self._normalize_user_vectors(self.encoder([query.history for query in queries]))
        for index, query in enumerate(queries):
            if self.has_user_embeddings and query.vector is not None:
                vectors[index] = query.vector
        return vectors

    def _normalize_user_vectors(self, user_vectors: FloatArray) -> FloatArray:
        return normalize_rows(user_vectors)


def convert_to_homogeneous(user_vectors: FloatArray) -> FloatArray:
    """Map each nonzero u to the unit vector along [u | 1], and zero to zero.

    Stored vectors have unit norm. The extra coordinate preserves the norm of u, which the MLP needs.
    """
    return normalize_rows(np.column_stack([user_vectors, user_vectors.any(axis=1)]))


@dataclass(frozen=True, eq=False)
class MlpScorer(EncoderScorer):
    """The paper's MLP on [u | v]: LeakyReLU(u user_weights + item_terms) . output_weights.

    `item_vectors` are padded with a zero to match `convert_to_homogeneous`. They are used only for item
    similarity, because cosine similarity does not rank as the MLP does.

    Attributes:
        user_weights: (dimension, dimension), the user half of the hidden layer.
        item_terms: (item_count, dimension), the item half of the hidden layer applied to v, plus the bias.
        output_weights: (dimension,).
    """

    user_weights: FloatArray
    item_terms: FloatArray
    output_weights: FloatArray

    def score(self, queries: Sequence[UserQuery], candidate_indices: IndexArray | None = None) -> FloatArray:
        """Return the MLP's output, shape (query_count, candidate_count)."""
        homogeneous = self.compute_user_vectors(queries)
        scales = homogeneous[:, -1:]
        user_vectors = homogeneous[:, :-1] / np.where(scales == 0, 1, scales)
        item_terms = self.item_terms if candidate_indices is None else self.item_terms[candidate_indices]
        scores = np.empty((len(queries), len(item_terms)), np.float32)
        for index, user_term in enumerate(user_vectors @ self.user_weights):
            scores[index] = (
                _apply_leaky_relu(item_terms + user_term, self.encoder.slope) @ self.output_weights
            )
        return scores

    def _normalize_user_vectors(self, user_vectors: FloatArray) -> FloatArray:
        return convert_to_homogeneous(user_vectors)
