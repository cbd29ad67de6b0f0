"""The trainable translational model: entity vectors, relation vectors and a projection.

The gradients are analytic. A step consists of a few small matrix products, which cost less than autograd's
bookkeeping: TransE reaches a given MRR 18 to 43 times faster than in PyKEEN (`benchmarks/kge.py --peer`).
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from edgewise.data import FloatArray, IndexArray, KnowledgeGraph
from edgewise_workers.trainers.kge import KgeSettings
from edgewise_workers.trainers.kge.embedding_table import EmbeddingTable
from edgewise_workers.trainers.kge.losses import compute_margin_loss, compute_softmax_loss
from edgewise_workers.trainers.kge.projections import PROJECTIONS, sample_unit_vectors
from edgewise_workers.trainers.kge.sampling import TripleBatch, TripleSampler


class KgeWeights(NamedTuple):
    """The (entity_count, dimension) entity vectors, followed by the arrays of `TranslationParameters`."""

    entity_vectors: FloatArray
    relation_vectors: FloatArray
    projections: FloatArray
    entity_projection_dots: FloatArray


class TranslationalModel:
    """Embeddings of a knowledge graph in which every relation has a triple.

    Attributes:
        entities: The entity vectors, constrained to the unit ball.
        relations: The translation r from a head to its tails.
        inverse_relations: The translation from a tail to its heads, or None to use -r.
    """

    def __init__(self, knowledge: KnowledgeGraph, settings: KgeSettings, rng: np.random.Generator) -> None:
        self.settings = settings
        self.rng = rng
        self.sampler = TripleSampler(knowledge)
        entity_count = len(knowledge.entities)
        relation_count = len(knowledge.relations)
        # In a larger graph, the target competes with more entities within the same range of distances.
        self.temperature = settings.temperature or 1 / (2 + math.log(entity_count))
        # The papers initialize to unit norm. The softmax loss converges faster from smaller vectors.
        initial_norm = 1.0 if settings.loss == "margin" else 0.1
        entity_vectors = initial_norm * sample_unit_vectors(entity_count, settings.dimension, rng)
        relation_vectors = initial_norm * sample_unit_vectors(relation_count, settings.dimension, rng)
        create_table = partial(
            EmbeddingTable, optimizer=settings.optimizer, learning_rate=settings.learning_rate
        )
        self.entities = create_table(entity_vectors, max_norm=1.0)
        self.relations = create_table(relation_vectors)
        self.inverse_relations = create_table(-relation_vectors) if settings.reciprocal else None
        self.projection = PROJECTIONS[settings.method](entity_count, relation_count, settings, rng)

    def train_batch(self, batch: TripleBatch) -> float:
        """Take one optimizer step, and return the batch's summed loss before the step."""
        settings = self.settings
        triple_count = batch.endpoints.shape[1]
        if settings.loss == "margin":
            negative_indices = self.sampler.corrupt_triples(batch, self.rng)
        else:
            negative_indices, expected_counts = self.sampler.sample_negatives(
                batch, settings.negatives, settings.typed, self.rng
            )

        entity_indices = np.concatenate([batch.endpoints, negative_indices], axis=1).ravel()
        entity_vectors = self.entities.values.take(entity_indices, axis=0)
        projected, backward = self.projection.forward(batch.relation, entity_indices, entity_vectors)
        projected = projected.reshape(2, -1, settings.dimension)
        targets = projected[:, :triple_count]
        negatives = projected[:, triple_count:]
        # The anchor of a query is the target of the opposite side.
        queries = targets[::-1] + self._get_relation_vectors(batch.relation)[0, :, None]

        if settings.loss == "margin":
            is_corrupted = negative_indices != batch.endpoints
            result = compute_margin_loss(queries, targets, negatives, is_corrupted, settings.margin)
        else:
            is_false_negative = self.sampler.find_false_negatives(batch, negative_indices)
            result = compute_softmax_loss(
                queries, targets, negatives, expected_counts, is_false_negative, self.temperature
            )

        head_query_gradient, tail_query_gradient = result.query_gradients.sum(axis=1)
        if self.inverse_relations:
            self.inverse_relations.apply_gradients(batch.relation, head_query_gradient)
            self.relations.apply_gradients(batch.relation, tail_query_gradient)
        else:
            self.relations.apply_gradients(batch.relation, tail_query_gradient - head_query_gradient)
        endpoint_gradients = result.target_gradients + result.query_gradients[::-1]
        projected_gradients = np.concatenate([endpoint_gradients, result.negative_gradients], axis=1)
        entity_gradients = backward(projected_gradients.reshape(len(entity_indices), -1))
        self.entities.apply_gradients(entity_indices, entity_gradients)
        return result.loss

    def get_weights(self) -> KgeWeights:
        """Return the current weights. Some of the arrays are views that later steps modify."""
        return KgeWeights(
            entity_vectors=self.entities.values,
            relation_vectors=self._get_relation_vectors(slice(None)),
            projections=self.projection.export_projections(),
            entity_projection_dots=self.projection.compute_entity_projection_dots(self.entities.values),
        )

    def _get_relation_vectors(self, relation_indices: IndexArray | slice) -> FloatArray:
        """Return the translations of the head and the tail queries, shape (relation_count, 2, dimension)."""
        to_tails = self.relations.values[relation_indices]
        to_heads = self.inverse_relations.values[relation_indices] if self.inverse_relations else -to_tails
        return np.stack([to_heads, to_tails], axis=1)
