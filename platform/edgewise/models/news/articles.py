"""Converts documents to the input arrays of a news network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgewise.data import Document, FloatArray, IndexArray
from edgewise.models.news.array_ops import Array, gather_rows
from edgewise.models.news.embedders import ContentEmbedder, EntityTable, WordEmbedder
from edgewise.models.news.padding import compact_indices, pad_sequences
from edgewise.models.news.titles import align_title

#: GLORY uses at most this many entities of an article.
MAX_MENTION_COUNT = 5
#: The width of KCNN's widest filter. Titles are padded to at least this length.
MAX_FILTER_WIDTH = 4


@dataclass(frozen=True, eq=False)
class ArticleBatch:
    """The network inputs of some articles. Row 0 of the word, entity and context tables is zero padding.

    Attributes:
        word_embeddings: `(word_count, word_dimension)`.
        entity_embeddings: `(entity_count, entity_dimension)`.
        context_embeddings: `(entity_count, entity_dimension)`, or without columns.
        word_indices: `(article_count, max_length)`, the word at each title position.
        entity_indices: `(article_count, max_length)`, the entity at each title position.
        title_lengths: `(article_count,)`.
        mentioned_entities: `(article_count, MAX_MENTION_COUNT)`, each title's distinct entities.
        content_embeddings: `(article_count, content_dimension)`.
    """

    word_embeddings: Array
    entity_embeddings: Array
    context_embeddings: Array
    word_indices: IndexArray
    entity_indices: IndexArray
    title_lengths: IndexArray
    mentioned_entities: IndexArray
    content_embeddings: Array

    def select_articles(self, article_indices: IndexArray) -> ArticleBatch:
        """Return the given articles, with the word table reduced to the words that they use."""
        used_words, word_indices = compact_indices(self.word_indices[article_indices])
        return replace(
            self,
            word_embeddings=gather_rows(self.word_embeddings, used_words),
            word_indices=word_indices,
            entity_indices=self.entity_indices[article_indices],
            title_lengths=self.title_lengths[article_indices],
            mentioned_entities=self.mentioned_entities[article_indices],
            content_embeddings=gather_rows(self.content_embeddings, article_indices),
        )


@dataclass(frozen=True, eq=False)
class TokenizedTitles:
    """Titles as index arrays, with the shapes given in `ArticleBatch`.

    Attributes:
        words: The vocabulary of `word_indices`.
        unknown_entity_ids: The entities whose indices follow those of the entity table.
    """

    words: list[str]
    unknown_entity_ids: list[str]
    word_indices: IndexArray
    entity_indices: IndexArray
    title_lengths: IndexArray
    mentioned_entities: IndexArray

    @classmethod
    def from_documents(
        cls, documents: Sequence[Document], max_length: int, entity_table: EntityTable | None
    ) -> TokenizedTitles:
        """Tokenize each title to at most `max_length` positions. Without `entity_table`, ignore mentions."""
        known_entities = entity_table.vocabulary.index_by_id if entity_table else {"": 0}
        unknown_entities: dict[str, int] = {}
        index_by_word = {"": 0}

        def get_entity_index(entity_id: str) -> int:
            if entity_id in known_entities:
                return known_entities[entity_id]
            return len(known_entities) + unknown_entities.setdefault(entity_id, len(unknown_entities))

        word_sequences = []
        entity_sequences = []
        mention_sequences = []
        for document in documents:
            words, entity_ids = align_title(document, max_length, include_entities=entity_table is not None)
            word_sequences.append([index_by_word.setdefault(word, len(index_by_word)) for word in words])
            entity_sequence = [get_entity_index(entity_id) for entity_id in entity_ids]
            entity_sequences.append(entity_sequence)
            mention_sequences.append(list(dict.fromkeys(filter(None, entity_sequence)))[:MAX_MENTION_COUNT])
        word_indices, title_lengths = pad_sequences(word_sequences, MAX_FILTER_WIDTH)
        entity_indices, _ = pad_sequences(entity_sequences, MAX_FILTER_WIDTH)
        mentioned_entities, _ = pad_sequences(mention_sequences, MAX_MENTION_COUNT)
        return cls(
            list(index_by_word),
            list(unknown_entities),
            word_indices,
            entity_indices,
            title_lengths,
            mentioned_entities,
        )


@dataclass(frozen=True, eq=False)
class ArticlePreprocessor:
    """The fitted state that converts documents to an `ArticleBatch`, in training and in serving."""

    title_length: int
    word_embedder: WordEmbedder
    entity_table: EntityTable | None
    content_embedder: ContentEmbedder

    def preprocess_documents(self, documents: Sequence[Document]) -> ArticleBatch:
        """Tokenize and embed `documents`."""
        titles = TokenizedTitles.from_documents(documents, self.title_length, self.entity_table)
        word_embeddings = self.word_embedder.build_table(titles.words)
        return self.build_batch(titles, word_embeddings, self.content_embedder.embed_documents(documents))

    def build_batch(
        self, titles: TokenizedTitles, word_embeddings: FloatArray, content_embeddings: FloatArray
    ) -> ArticleBatch:
        """Combine tokenized titles and their embeddings with the entity tables."""
        if self.entity_table:
            entity_embeddings, context_embeddings = self.entity_table.extend_embeddings(
                titles.unknown_entity_ids
            )
        else:
            entity_embeddings = context_embeddings = np.empty((1, 0), np.float16)
        return ArticleBatch(
            word_embeddings,
            entity_embeddings,
            context_embeddings,
            titles.word_indices,
            titles.entity_indices,
            titles.title_lengths,
            titles.mentioned_entities,
            content_embeddings,
        )
