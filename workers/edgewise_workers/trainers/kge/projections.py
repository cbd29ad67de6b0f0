"""TransE, TransH, TransR and TransD, which differ only in the projection p of an entity into a relation's space.

A batch has a single relation, so each projection is a matrix product.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import override

import numpy as np

from edgewise.data import FloatArray, IndexArray, normalize_rows
from edgewise_workers.trainers.kge import KgeSettings
from edgewise_workers.trainers.kge.embedding_table import EmbeddingTable

#: Takes the gradient by the projected vectors, updates the projection's parameters, and returns the gradient
#: by the entity vectors.
type Backward = Callable[[FloatArray], FloatArray]


def sample_unit_vectors(count: int, dimension: int, rng: np.random.Generator) -> FloatArray:
    """Return (count, dimension) normalized samples from a centered uniform distribution."""
    return normalize_rows(rng.random((count, dimension), np.float32) - np.float32(0.5))


class Projection(ABC):
    """The projection of a translational model, with its trainable parameters."""

    def __init__(
        self, entity_count: int, relation_count: int, settings: KgeSettings, rng: np.random.Generator
    ) -> None:
        self._entity_count = entity_count
        self._relation_count = relation_count
        self._dimension = settings.dimension
        self._optimizer = settings.optimizer
        self._learning_rate = settings.learning_rate * settings.projection_rate
        self._create_parameters(rng)

    def _create_table(
        self, values: FloatArray, min_norm: float = 0.0, max_norm: float = np.inf
    ) -> EmbeddingTable:
        return EmbeddingTable(values, self._optimizer, self._learning_rate, min_norm, max_norm)

    @abstractmethod
    def _create_parameters(self, rng: np.random.Generator) -> None: ...

    @abstractmethod
    def forward(
        self, relation: IndexArray, entity_indices: IndexArray, vectors: FloatArray
    ) -> tuple[FloatArray, Backward]:
        """Project entity vectors.

        Args:
            relation: (1,), the relation index.
            entity_indices: (vector_count,).
            vectors: (vector_count, dimension), the vectors of `entity_indices`.

        Returns:
            The projected vectors and the function for the backward pass.
        """

    @abstractmethod
    def export_projections(self) -> FloatArray:
        """Return `TranslationParameters.projections`."""

    def compute_entity_projection_dots(self, entity_vectors: FloatArray) -> FloatArray:
        """Return `TranslationParameters.entity_projection_dots`, given the vectors of all entities."""
        return np.zeros(self._entity_count, np.float32)


class TransE(Projection):
    """Bordes et al., 2013: `p(e) = e`."""

    @override
    def _create_parameters(self, rng: np.random.Generator) -> None:
        pass

    @override
    def forward(
        self, relation: IndexArray, entity_indices: IndexArray, vectors: FloatArray
    ) -> tuple[FloatArray, Backward]:
        return vectors, lambda gradient: gradient

    @override
    def export_projections(self) -> FloatArray:
        return np.zeros((self._relation_count, 0), np.float32)


class TransH(Projection):
    """Wang et al., 2014: `p(e) = e - (w . e) w`, onto the relation's hyperplane with unit normal w."""

    @override
    def _create_parameters(self, rng: np.random.Generator) -> None:
        normals = sample_unit_vectors(self._relation_count, self._dimension, rng)
        self.normals = self._create_table(normals, min_norm=1.0, max_norm=1.0)

    @override
    def forward(
        self, relation: IndexArray, entity_indices: IndexArray, vectors: FloatArray
    ) -> tuple[FloatArray, Backward]:
        normal = self.normals.values[relation][0]
        vector_dots = vectors @ normal

        def backward(gradient: FloatArray) -> FloatArray:
            gradient_dots = gradient @ normal
            self.normals.apply_gradients(relation, -(vector_dots @ gradient + gradient_dots @ vectors))
            return gradient - np.outer(gradient_dots, normal)

        return vectors - np.outer(vector_dots, normal), backward

    @override
    def export_projections(self) -> FloatArray:
        return self.normals.values


class TransR(Projection):
    """Lin et al., 2015: `p(e) = M e`. Each M is initialized to the identity, which equals TransE."""

    @override
    def _create_parameters(self, rng: np.random.Generator) -> None:
        identity = np.eye(self._dimension, dtype=np.float32).ravel()
        self.matrices = self._create_table(np.tile(identity, (self._relation_count, 1)))

    @override
    def forward(
        self, relation: IndexArray, entity_indices: IndexArray, vectors: FloatArray
    ) -> tuple[FloatArray, Backward]:
        matrix = self.matrices.values[relation].reshape(self._dimension, self._dimension)

        def backward(gradient: FloatArray) -> FloatArray:
            self.matrices.apply_gradients(relation, gradient.T @ vectors)
            return gradient @ matrix

        return vectors @ matrix.T, backward

    @override
    def export_projections(self) -> FloatArray:
        return self.matrices.values.reshape(-1, self._dimension, self._dimension)


class TransD(Projection):
    """Ji et al., 2015: `p(e) = (r_p e_p' + I) e = e + (e_p . e) r_p`. Initially e_p = 0, which equals TransE."""

    @override
    def _create_parameters(self, rng: np.random.Generator) -> None:
        zeros = np.zeros((self._entity_count, self._dimension), np.float32)
        self.entity_projections = self._create_table(zeros, max_norm=1.0)
        unit_vectors = sample_unit_vectors(self._relation_count, self._dimension, rng)
        self.relation_projections = self._create_table(unit_vectors, max_norm=1.0)

    @override
    def forward(
        self, relation: IndexArray, entity_indices: IndexArray, vectors: FloatArray
    ) -> tuple[FloatArray, Backward]:
        entity_projections = self.entity_projections.values[entity_indices]
        relation_projection = self.relation_projections.values[relation][0]
        vector_dots = np.vecdot(entity_projections, vectors)

        def backward(gradient: FloatArray) -> FloatArray:
            gradient_dots = (gradient @ relation_projection)[:, None]
            self.relation_projections.apply_gradients(relation, vector_dots @ gradient)
            self.entity_projections.apply_gradients(entity_indices, gradient_dots * vectors)
            return gradient + gradient_dots * entity_projections

        return vectors + np.outer(vector_dots, relation_projection), backward

    @override
    def export_projections(self) -> FloatArray:
        return self.relation_projections.values

    @override
    def compute_entity_projection_dots(self, entity_vectors: FloatArray) -> FloatArray:
        return np.vecdot(self.entity_projections.values, entity_vectors)


PROJECTIONS: dict[str, type[Projection]] = {
    "transe": TransE,
    "transh": TransH,
    "transr": TransR,
    "transd": TransD,
}
