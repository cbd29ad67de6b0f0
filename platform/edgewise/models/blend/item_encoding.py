"""Packs the content of an item that was added or changed after training into its item vector.

This is how such content reaches a serving process. The vector of every other item is zero, and the cosine between
two vectors has no meaning.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edgewise.data import FloatArray, find_unique_indices, normalize_rows
from edgewise.models.blend.item_tables import ItemTables
from edgewise.models.blend.tfidf import MAX_VECTOR_TERMS
from edgewise.scoring.scorer import ItemContent
from edgewise.scoring.vector_scorer import ContentScorer, VectorScorer
from edgewise.text.sentence_encoder import encode_texts, get_document_text

_MAX_PACKED_LINKS = 64


class VectorSegments(NamedTuple):
    """Views of the column ranges of item vectors. A segment that the blend does not use has no columns.

    Attributes:
        is_updated: 1 if any other segment is not zero.
        terms: The result of `TfidfModel.pack_documents`.
        links: The indices of the linked papers plus 1, padded with zeros.
        sentence_vectors: The projected sentence embedding.
        auxiliary_vectors: The embedding by the auxiliary model.
    """

    is_updated: FloatArray
    terms: FloatArray
    links: FloatArray
    sentence_vectors: FloatArray
    auxiliary_vectors: FloatArray


@dataclass(frozen=True, eq=False)
class ItemEncoder:
    """Converts between item content and item vectors.

    Attributes:
        tables: The blend's tables.
        auxiliary_scorer: The blend's auxiliary model. It has a segment only if it can embed new items.
    """

    tables: ItemTables
    auxiliary_scorer: VectorScorer | None

    @property
    def _auxiliary_encoder(self) -> ContentScorer | None:
        return self.auxiliary_scorer if isinstance(self.auxiliary_scorer, ContentScorer) else None

    @cached_property
    def _segment_widths(self) -> list[int]:
        sentence_embeddings = self.tables.sentence_embeddings
        widths = [
            MAX_VECTOR_TERMS if self.tables.tfidf else 0,
            0 if self.tables.references is None else _MAX_PACKED_LINKS,
            sentence_embeddings.projection.shape[1] if sentence_embeddings else 0,
            self._auxiliary_encoder.item_vectors.shape[1] if self._auxiliary_encoder else 0,
        ]
        return [int(any(widths)), *widths]

    @property
    def uses_content(self) -> bool:
        """Whether the blend can use any content of a new item."""
        return any(self._segment_widths)

    def create_zero_vectors(self, count: int) -> FloatArray:
        """Return `count` vectors without content. They have at least one column."""
        return np.zeros((count, sum(self._segment_widths) or 1), np.float32)

    def split_vectors(self, vectors: FloatArray) -> VectorSegments:
        """Return the segments of `(count, dimension)` item vectors."""
        return VectorSegments(*np.split(vectors, np.cumsum(self._segment_widths), axis=1)[:-1])

    def encode(self, contents: Sequence[ItemContent]) -> FloatArray:
        """Return the `(len(contents), dimension)` item vectors."""
        vectors = self.create_zero_vectors(len(contents))
        if not contents:
            return vectors
        segments = self.split_vectors(vectors)
        if self.tables.tfidf:
            segments.terms[:] = self.tables.tfidf.pack_documents(content.document for content in contents)
        for packed_links, content in zip(segments.links, contents, strict=True):
            # Only the indices of trained items are the same in every process.
            trained_links = content.linked_items[content.linked_items < self.tables.item_count]
            links = find_unique_indices(trained_links)[: len(packed_links)]
            packed_links[: len(links)] = links + 1
        if embeddings := self.tables.sentence_embeddings:
            texts = [get_document_text(content.document) for content in contents]
            encoded = encode_texts(embeddings.encoder_name, texts)
            segments.sentence_vectors[:] = normalize_rows(encoded @ embeddings.projection)
        if self._auxiliary_encoder:
            segments.auxiliary_vectors[:] = self._auxiliary_encoder.encode(contents)
        segments.is_updated[:] = vectors.any(axis=1, keepdims=True)
        return vectors
