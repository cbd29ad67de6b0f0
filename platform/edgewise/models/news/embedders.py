"""The fitted word, entity and content embeddings that a news network takes as input."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgewise.data import Document, FloatArray, Vocabulary
from edgewise.models.news.input_embeddings import (
    PcaProjection,
    compute_hash_embeddings,
    embed_titles,
    embed_words,
)
from edgewise.models.news.titles import get_title


@dataclass(frozen=True, eq=False)
class WordEmbedder:
    """Embeds a word as its projected initial embedding, plus an offset if training updated the word.

    Attributes:
        encoder_name: The pretrained encoder, or None for hash embeddings.
        tuned_offsets: `(len(tuned_words), dimension)`.
    """

    encoder_name: str | None
    projection: PcaProjection
    tuned_words: list[str]
    tuned_offsets: FloatArray

    @cached_property
    def _tuned_vocabulary(self) -> Vocabulary:
        return Vocabulary(self.tuned_words)

    def build_table(self, words: Sequence[str], initial_embeddings: FloatArray | None = None) -> FloatArray:
        """Return `(word_count, dimension)` embeddings whose entries have roughly unit variance.

        Args:
            words: The vocabulary. The first word is the padding word "", whose embedding is zero.
            initial_embeddings: The result of `embed_words`, if the caller has it already.
        """
        if initial_embeddings is None:
            initial_embeddings = embed_words(self.encoder_name, words)
        table = self.projection(initial_embeddings) * np.float32(self.projection.dimension**0.5)
        is_tuned = [word in self._tuned_vocabulary for word in words]
        table[is_tuned] += self.tuned_offsets[self._tuned_vocabulary.get_indices(words)]
        table[0] = 0
        return table


@dataclass(frozen=True, eq=False)
class EntityTable:
    """Entity embeddings in half precision.

    Attributes:
        entity_ids: The first is the padding id "".
        embeddings: `(entity_count, dimension)`.
        context_embeddings: The mean embedding of each entity's neighbors. It has no columns if unused.
    """

    entity_ids: list[str]
    embeddings: np.ndarray
    context_embeddings: np.ndarray

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The index of `entity_ids`."""
        return Vocabulary(self.entity_ids)

    def extend_embeddings(self, unknown_entity_ids: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return both matrices with a row appended per unknown entity: a hash embedding and a zero context."""
        dimension = self.embeddings.shape[1]
        new_embeddings = (compute_hash_embeddings(unknown_entity_ids, dimension) * dimension**0.5).astype(
            np.float16
        )
        context_embeddings = np.pad(self.context_embeddings, ((0, len(unknown_entity_ids)), (0, 0)))
        return np.concatenate([self.embeddings, new_embeddings]), context_embeddings


@dataclass(frozen=True, eq=False)
class ContentEmbedder:
    """Computes content embeddings: a title's sentence embedding followed by its first category's code.

    Training does not update them.

    Attributes:
        encoder_name: The pretrained encoder, or None for hashed bags of words.
        projection: Reduces the sentence embeddings. None omits them.
        category_codes: `(len(categories), code_dimension)`.
        title_hashes: The hash of each trained item's title, by which the next version reuses its embedding.
    """

    encoder_name: str | None
    language: str
    projection: PcaProjection | None
    categories: list[str]
    category_codes: FloatArray
    title_hashes: np.ndarray

    @property
    def title_dimension(self) -> int:
        """The number of leading columns that hold the title embedding."""
        return self.projection.dimension if self.projection else 0

    @property
    def dimension(self) -> int:
        """The dimension of a content embedding."""
        return self.title_dimension + self.category_codes.shape[1]

    def embed_documents(
        self, documents: Sequence[Document], title_embeddings: FloatArray | None = None
    ) -> FloatArray:
        """Return `(document_count, dimension)`. Pass the projected `title_embeddings` to skip encoding."""
        if self.projection is None:
            title_embeddings = np.empty((len(documents), 0), np.float32)
        elif title_embeddings is None:
            titles = [get_title(document) for document in documents]
            title_embeddings = self.projection(embed_titles(self.encoder_name, titles, self.language))
        # Index 0 is the zero code of a missing or unknown category.
        codes = np.pad(self.category_codes, ((1, 0), (0, 0)))
        index_by_category = {category: index for index, category in enumerate(self.categories, 1)}
        code_indices = [
            index_by_category.get(document.categories[0], 0) if document.categories else 0
            for document in documents
        ]
        return np.hstack([title_embeddings, codes[code_indices]])
