"""A knowledge graph as arrays of (head, relation, tail) indices."""

from dataclasses import dataclass, field, replace

import numpy as np

from edgewise.data.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    build_symmetric_adjacency,
    create_empty_indices,
)
from edgewise.data.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class KnowledgeGraph:
    """Distinct triples. `heads`, `relation_indices` and `tails` have shape (triple_count,).

    Attributes:
        entities: Sorted by id. It includes entities that items mention but that occur in no triple.
        relations: Sorted by id.
        vectors: (entity_count, dimension), imported or trained by `kge`, with zero rows for missing vectors.
    """

    entities: Vocabulary = field(default_factory=lambda: Vocabulary([]))
    relations: Vocabulary = field(default_factory=lambda: Vocabulary([]))
    heads: IndexArray = field(default_factory=create_empty_indices)
    relation_indices: IndexArray = field(default_factory=create_empty_indices)
    tails: IndexArray = field(default_factory=create_empty_indices)
    vectors: FloatArray | None = None

    def __len__(self) -> int:
        return len(self.heads)

    def select(self, mask: BoolArray) -> KnowledgeGraph:
        """Return the triples for which `mask` is true, with unchanged vocabularies."""
        return replace(
            self, heads=self.heads[mask], relation_indices=self.relation_indices[mask], tails=self.tails[mask]
        )

    def compute_context_vectors(self, vectors: FloatArray) -> FloatArray:
        """Average the nonzero `vectors` of each entity's neighbors. Both have shape (entity_count, dimension)."""
        adjacency = build_symmetric_adjacency(self.heads, self.tails, len(self.entities))
        neighbor_counts = adjacency @ vectors.any(axis=1).astype(np.float32)
        return (adjacency @ vectors / np.maximum(neighbor_counts, 1)[:, None]).astype(np.float32)
