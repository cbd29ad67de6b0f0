"""Scores items, related entities and triples with knowledge graph embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgewise.data import BoolArray, FloatArray, IndexArray, Vocabulary, normalize_rows
from edgewise.models.kge.translations import TranslationParameters
from edgewise.scoring.scorer import ItemContent
from edgewise.scoring.vector_scorer import ContentScorer

#: Down-weights related entities that no item mentions. They are the majority, and often have no display name.
_UNMENTIONED_ENTITY_WEIGHT = 0.8


@dataclass(frozen=True, eq=False)
class KnowledgeScorer(ContentScorer):
    """Represents an item as the IDF-weighted sum of its entities' unit vectors. It is also a `TripleScorer`.

    Attributes:
        entity_vectors: (entity_count, dimension), with zero rows for untrained entities.
        context_vectors: (entity_count, dimension), the mean vector of each trained entity's neighbors.
        entity_idf: (entity_count,), the inverse document frequency of each entity.
        is_mentioned: (entity_count,), whether any item mentioned the entity at training time.
        relation_ids: The trained relations, which index `translations`.
    """

    entity_ids: list[str]
    entity_vectors: FloatArray
    context_vectors: FloatArray
    entity_idf: FloatArray
    is_mentioned: BoolArray
    relation_ids: list[str]
    translations: TranslationParameters

    @cached_property
    def entities(self) -> Vocabulary:
        """The vocabulary of `entity_ids`."""
        return Vocabulary(self.entity_ids)

    @cached_property
    def is_trained(self) -> BoolArray:
        """Whether each entity has a vector, shape (entity_count,)."""
        return np.asarray(self.entity_vectors.any(axis=1))

    @cached_property
    def _squared_norms(self) -> FloatArray:
        return np.vecdot(self.entity_vectors, self.entity_vectors)

    @cached_property
    def _unit_vectors(self) -> FloatArray:
        return normalize_rows(self.entity_vectors)

    def encode(self, contents: Sequence[ItemContent]) -> FloatArray:
        """Return (content_count, dimension) unit vectors, with zero for an item without trained entities."""
        vectors = np.zeros((len(contents), self.entity_vectors.shape[1]), np.float32)
        for vector, content in zip(vectors, contents, strict=True):
            mentioned_ids = (mention.entity for mention in content.document.mentions)
            entity_indices = np.unique(self.entities.get_indices(mentioned_ids))
            vector[:] = self.entity_idf[entity_indices] @ self._unit_vectors[entity_indices]
        return normalize_rows(vectors)

    def find_related_entities(self, entity_id: str, k: int) -> list[tuple[str, float]]:
        """Return the ids and scores of up to `k` other entities, in descending order of cosine similarity.

        The result is empty for an unknown or untrained entity. A hub does not dominate the results of its
        neighbors, because a relation vector separates it from them.
        """
        query_index = self.entities.index_by_id.get(entity_id)
        if query_index is None or not self.is_trained[query_index]:
            return []
        scores = self._unit_vectors @ self._unit_vectors[query_index]
        if self.is_mentioned.any():
            scores[~self.is_mentioned] *= _UNMENTIONED_ENTITY_WEIGHT
        candidate_indices = np.flatnonzero(self.is_trained)
        candidate_indices = candidate_indices[candidate_indices != query_index]
        top_indices = candidate_indices[np.argsort(-scores[candidate_indices], kind="stable")[:k]]
        return [(self.entity_ids[index], float(scores[index])) for index in top_indices]

    def compute_distances(self, relation_index: int, anchors: IndexArray, sides: IndexArray) -> FloatArray:
        """Return the (query_count, entity_count) squared distances of `TranslationParameters.compute_distances`."""
        return self.translations.compute_distances(
            self.entity_vectors, self._squared_norms, relation_index, anchors, sides
        )
