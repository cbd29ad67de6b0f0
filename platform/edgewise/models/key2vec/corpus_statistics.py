"""Document frequencies of a catalog's words and phrases."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edgewise.data import Vocabulary
from edgewise.models.key2vec.candidates import ParsedDocument

_MAX_TERM_COUNT = 200_000


@dataclass(frozen=True, eq=False)
class DocumentFrequencies:
    """The number of documents that contain each term, and that contain it in a salient position.

    Attributes:
        counts: `(len(terms) + 1, 2)`, the total and the salient count. The last row is zero, for unknown terms.
    """

    terms: list[str]
    counts: NDArray[np.int32]

    @classmethod
    def from_counters(cls, total_counts: Counter[str], salient_counts: Counter[str]) -> DocumentFrequencies:
        """Keep the most frequent terms.

        A term that occurs in one document is dropped, so that a trained document ranks as it would if it were new.
        """
        terms = [term for term, count in total_counts.items() if count > 1]
        terms.sort(key=lambda term: (-total_counts[term], term))
        del terms[_MAX_TERM_COUNT:]
        counts = [(total_counts[term], salient_counts[term]) for term in terms]
        return cls(terms, np.array([*counts, (0, 0)], np.int32))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The index of `terms`."""
        return Vocabulary(self.terms)

    @cached_property
    def salient_fraction(self) -> float:
        """The ratio of salient to total counts, over all terms."""
        total_count, salient_count = self.counts.sum(axis=0)
        return float(salient_count / max(total_count, 1))

    def get_counts(self, terms: Sequence[str]) -> NDArray[np.int32]:
        """Return `(2, term_count)`: the total counts and the salient counts."""
        index_by_term = self.vocabulary.index_by_id
        return self.counts[[index_by_term.get(term, -1) for term in terms]].T


@dataclass(frozen=True, eq=False)
class CorpusStatistics:
    """The document frequencies of a catalog.

    Attributes:
        document_count: The number of documents that have any token.
        words: A word is salient in a document if it occurs in the title.
        phrases: A phrase is salient in a document if it occurs outside any longer phrase.
    """

    document_count: int
    words: DocumentFrequencies
    phrases: DocumentFrequencies

    def compute_idf(self, words: Sequence[str]) -> NDArray[np.float64]:
        """Return the inverse document frequency of each word, which is positive."""
        return np.log((self.document_count + 1) / np.maximum(self.words.get_counts(words)[0], 1))


class CorpusStatisticsBuilder:
    """Accumulates `CorpusStatistics` one document at a time."""

    def __init__(self) -> None:
        self._document_count = 0
        self._word_counts: Counter[str] = Counter()
        self._title_word_counts: Counter[str] = Counter()
        self._phrase_counts: Counter[str] = Counter()
        self._standalone_phrase_counts: Counter[str] = Counter()

    def add_document(self, document: ParsedDocument) -> None:
        """Count the distinct words and candidates of `document`."""
        self._document_count += bool(document.tokens)
        self._word_counts.update(set(" ".join(document.tokens).split()))
        self._title_word_counts.update(set(" ".join(document.title_tokens).split()))
        self._phrase_counts.update([candidate.id for candidate in document.candidates])
        self._standalone_phrase_counts.update(
            [candidate.id for candidate in document.candidates if candidate.standalone_count]
        )

    def build_statistics(self) -> CorpusStatistics:
        """Return the statistics of the documents added so far."""
        return CorpusStatistics(
            self._document_count,
            words=DocumentFrequencies.from_counters(self._word_counts, self._title_word_counts),
            phrases=DocumentFrequencies.from_counters(self._phrase_counts, self._standalone_phrase_counts),
        )
