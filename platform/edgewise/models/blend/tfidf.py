"""TF-IDF vectors of the words, authors, categories and entities of items.

Terms are hashed, so two items that are added after training can match on a word that training never saw.
"""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array

from edgewise.data import BoolArray, Document, FloatArray, IndexArray, find_unique_indices, locate_row_entries
from edgewise.models.blend.arrays import isin_sorted, replace_sparse_rows, select_top_items
from edgewise.models.blend.sparse_scores import SparseScores
from edgewise.text.tfidf import get_author_terms, tokenize_text

FIELDS = ("words", "authors", "categories", "entities")
#: The weight of each field in a single similarity value.
_FIELD_WEIGHTS = np.array([0.6, 0.1, 0.15, 0.15], np.float32)
#: A term index is a field index followed by a hash of this many bits.
_HASH_BITS = 18
#: With this limit, a term index plus its frequency in sixteenths is exact in float32.
_MAX_TERM_FREQUENCY = 15
_VOCABULARY_SIZE = len(FIELDS) << _HASH_BITS
#: The number of terms in a query vector and in a packed document.
MAX_VECTOR_TERMS = 96
_MAX_SEARCH_TERMS = 64
_MAX_SEARCH_POSTINGS = 60_000
_MAX_TEXT_LENGTH = 3000


class TermVector(NamedTuple):
    """A sparse TF-IDF vector whose `terms` are sorted."""

    terms: IndexArray
    weights: FloatArray


EMPTY_TERM_VECTOR = TermVector(np.empty(0, np.int32), np.empty(0, np.float32))


def count_terms(documents: Iterable[Document], language: str) -> csr_array:
    """Return the `(document_count, vocabulary_size)` term frequencies. Title words count twice."""
    terms = array("i")
    frequencies = array("B")
    offsets = array("i", [0])
    for document in documents:
        words = []
        if document:
            title_words = tokenize_text(document.title, language)
            words = title_words * 2 + tokenize_text(document.text[:_MAX_TEXT_LENGTH], language)
        entities = [mention.entity for mention in document.mentions]
        tokens_by_field = (words, get_author_terms(document), document.categories, entities)
        counts = Counter(
            field_index << _HASH_BITS | crc32(token.encode(errors="replace")) % (1 << _HASH_BITS)
            for field_index, tokens in enumerate(tokens_by_field)
            for token in tokens
        )
        terms.extend(counts)
        frequencies.extend([min(count, _MAX_TERM_FREQUENCY) for count in counts.values()])
        offsets.append(len(terms))
    return csr_array(
        (frequencies, terms, offsets), shape=(len(offsets) - 1, _VOCABULARY_SIZE)
    ).sorted_indices()


@dataclass(frozen=True, eq=False)
class TfidfMatrix:
    """The TF-IDF vectors of items.

    Attributes:
        weights: The `(item_count, vocabulary_size)` matrix. Each field of a row has unit length or is empty.
    """

    weights: csr_array

    @cached_property
    def _postings(self) -> csr_array:
        return self.weights.T.tocsr()

    def sum_items(self, item_indices: IndexArray, item_weights: np.ndarray) -> TermVector:
        """Return the highest-weight terms of a weighted sum of items."""
        rows, entries = locate_row_entries(self.weights, item_indices)
        terms, columns = np.unique(self.weights.indices[entries], return_inverse=True)
        weights = np.bincount(columns, self.weights.data[entries] * item_weights[rows], len(terms))
        selected = np.sort(select_top_items(np.arange(len(terms), dtype=np.int32), weights, MAX_VECTOR_TERMS))
        return TermVector(terms[selected], weights[selected].astype(np.float32))

    def search(self, vector: TermVector, field_weights: FloatArray) -> SparseScores:
        """Approximate each item's product with `vector`, skipping terms with little weight per posting."""
        terms = vector.terms
        weights = vector.weights * field_weights[terms >> _HASH_BITS]
        posting_counts = self._postings.indptr[terms + 1] - self._postings.indptr[terms]
        usable = np.flatnonzero((weights > 0) & (posting_counts > 0)).astype(np.int32)
        priorities = weights[usable] / np.sqrt(posting_counts[usable])
        selected = select_top_items(usable, priorities, _MAX_SEARCH_TERMS)
        preceding_counts = posting_counts[selected].cumsum() - posting_counts[selected]
        selected = selected[preceding_counts < _MAX_SEARCH_POSTINGS]
        rows, entries = locate_row_entries(self._postings, terms[selected], _MAX_SEARCH_POSTINGS)
        products = self._postings.data[entries] * weights[selected][rows]
        return SparseScores.from_sum(self.weights.shape[0], (self._postings.indices[entries], products))

    def compute_products(self, vectors: Sequence[TermVector], item_indices: IndexArray) -> FloatArray:
        """Return the exact `(len(vectors), field_count, len(item_indices))` products of vectors and items."""
        rows, entries = locate_row_entries(self.weights, item_indices)
        item_terms = self.weights.indices[entries]
        query_terms = find_unique_indices(np.concatenate([vector.terms for vector in vectors]))
        is_query_term = np.zeros(_VOCABULARY_SIZE, bool)
        is_query_term[query_terms] = True
        matches = np.flatnonzero(is_query_term.take(item_terms))
        bins = (item_terms[matches] >> _HASH_BITS) * len(item_indices) + rows[matches]
        columns = query_terms.searchsorted(item_terms[matches])
        item_weights = self.weights.data[entries[matches]]
        products = []
        for vector in vectors:
            query_weights = np.zeros(len(query_terms), np.float32)
            query_weights[query_terms.searchsorted(vector.terms)] = vector.weights
            products.append(
                np.bincount(bins, item_weights * query_weights[columns], len(FIELDS) * len(item_indices))
            )
        return np.array(products, np.float32).reshape(len(vectors), len(FIELDS), len(item_indices))

    def contains_terms(self, terms: IndexArray, item_indices: IndexArray) -> BoolArray:
        """Return the `(len(terms), len(item_indices))` mask of the terms that each item contains."""
        rows, entries = locate_row_entries(self.weights, item_indices)
        term_positions, matches = np.nonzero(terms[:, None] == self.weights.indices[entries])
        contains = np.zeros((len(terms), len(item_indices)), bool)
        contains[term_positions, rows[matches]] = True
        return contains

    def compute_cosines(self, left_indices: IndexArray, right_indices: IndexArray) -> FloatArray:
        """Return the `(field_count, len(left_indices), len(right_indices))` cosines between items."""
        sides = (left_indices, right_indices)
        locations = [locate_row_entries(self.weights, item_indices) for item_indices in sides]
        terms_by_side = [self.weights.indices[entries] for _, entries in locations]
        shared_terms = find_unique_indices(terms_by_side[0])
        shared_terms = shared_terms[isin_sorted(shared_terms, np.sort(terms_by_side[1]))]
        left, right = (np.zeros((len(shared_terms), len(item_indices)), np.float32) for item_indices in sides)
        for dense, (rows, entries), terms in zip((left, right), locations, terms_by_side, strict=True):
            is_shared = isin_sorted(terms, shared_terms)
            term_positions = shared_terms.searchsorted(terms[is_shared])
            dense[term_positions, rows[is_shared]] = self.weights.data[entries[is_shared]]
        field_offsets = shared_terms.searchsorted(np.arange(len(FIELDS) + 1) << _HASH_BITS)
        return np.array([left[start:end].T @ right[start:end] for start, end in pairwise(field_offsets)])


@dataclass(frozen=True, eq=False)
class TfidfModel:
    """The term statistics of the trained items.

    Attributes:
        language: The language of the tokenizer.
        term_counts: The result of `count_terms` for the trained items.
    """

    language: str
    term_counts: csr_array

    @cached_property
    def field_indices(self) -> list[int]:
        """The indices into `FIELDS` of the fields that at least one trained item has."""
        return np.flatnonzero(np.bincount(self.term_counts.indices >> _HASH_BITS)).tolist()

    @cached_property
    def field_weights(self) -> FloatArray:
        """The weight of each field, scaled so that an item's similarity to itself is about 1."""
        return _FIELD_WEIGHTS / _FIELD_WEIGHTS[self.field_indices].sum()

    @cached_property
    def _inverse_document_frequencies(self) -> FloatArray:
        document_frequencies = np.bincount(self.term_counts.indices, minlength=_VOCABULARY_SIZE)
        document_count = np.count_nonzero(np.diff(self.term_counts.indptr))
        return np.log(np.float32(document_count + 2) / (document_frequencies + 1).astype(np.float32))

    def find_top_terms(self, field: str, item_weights: FloatArray, count: int) -> IndexArray:
        """Return the `count` terms of `field` with the highest sum of `item_weights` over their items."""
        entry_weights = np.repeat(item_weights, np.diff(self.term_counts.indptr))
        is_in_field = self.term_counts.indices >> _HASH_BITS == FIELDS.index(field)
        sums = np.bincount(self.term_counts.indices, entry_weights * is_in_field)
        terms = np.flatnonzero(sums).astype(np.int32)
        return select_top_items(terms, sums[terms], count)

    def vectorize_document(self, document: Document) -> TermVector:
        """Return the highest-weight terms of `document`."""
        matrix = TfidfMatrix(self._compute_weights(count_terms([document], self.language)))
        return matrix.sum_items(np.zeros(1, np.int32), np.ones(1, np.float32))

    def pack_documents(self, documents: Iterable[Document]) -> FloatArray:
        """Pack the highest-weight terms of each document into a dense vector.

        Returns:
            A zero-padded `(document_count, MAX_VECTOR_TERMS)` array of `term_index + frequency / 16`.
        """
        counts = count_terms(documents, self.language)
        weights = self._compute_weights(counts).data
        codes = counts.indices + counts.data / (_MAX_TERM_FREQUENCY + 1)
        packed = np.zeros((counts.shape[0], MAX_VECTOR_TERMS), np.float32)
        for row, (start, end) in zip(packed, pairwise(counts.indptr), strict=True):
            entries = np.arange(start, end, dtype=np.int32)
            selected = np.sort(select_top_items(entries, weights[start:end], MAX_VECTOR_TERMS))
            row[: len(selected)] = codes[selected]
        return packed

    def build_matrix(self, item_count: int, updated_indices: IndexArray, packed: FloatArray) -> TfidfMatrix:
        """Return the vectors of all items.

        Args:
            item_count: The number of items, including those that were added after training.
            updated_indices: The items that were added or changed after training.
            packed: The result of `pack_documents` for those items.
        """
        if item_count == self.term_counts.shape[0] and not len(updated_indices):
            return self._trained_matrix
        rows, columns = packed.nonzero()
        fractions, terms = np.modf(packed[rows, columns])
        frequencies = fractions * (_MAX_TERM_FREQUENCY + 1)
        counts = csr_array((frequencies, (rows, terms.astype(np.int32))), (len(packed), _VOCABULARY_SIZE))
        updated_weights = self._compute_weights(counts)
        return TfidfMatrix(
            replace_sparse_rows(self._trained_matrix.weights, item_count, updated_indices, updated_weights)
        )

    @cached_property
    def _trained_matrix(self) -> TfidfMatrix:
        return TfidfMatrix(self._compute_weights(self.term_counts))

    def _compute_weights(self, counts: csr_array) -> csr_array:
        """Return sublinear TF-IDF weights, normalized per row and field."""
        term_frequencies = 1 + np.log(counts.data, dtype=np.float32)
        weights = term_frequencies * self._inverse_document_frequencies[counts.indices]
        row_offsets = np.repeat(np.arange(counts.shape[0]) * len(FIELDS), np.diff(counts.indptr))
        bins = row_offsets + (counts.indices >> _HASH_BITS)
        weights /= np.sqrt(np.bincount(bins, weights**2))[bins]
        return csr_array((weights, counts.indices, counts.indptr), shape=counts.shape)
