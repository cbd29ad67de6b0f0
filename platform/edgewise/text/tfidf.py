"""Tokenization, and a TF-IDF inverted index that compares a query document with the indexed documents."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from edgewise.data import Document, FloatArray
from edgewise.data.arrays import normalize_sparse_rows
from edgewise.text.languages import INDIC, KANA_AND_HAN, fold_text, load_stop_words

#: Thai, Lao, Myanmar, Khmer, kana, Han and Hangul do not delimit words by spaces, so they are split into bigrams.
_UNSPACED_SCRIPTS = f"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff{KANA_AND_HAN}\uac00-\ud7af"
_UNSPACED_PATTERN = re.compile(f"[{_UNSPACED_SCRIPTS}]+")
_WORD_PATTERN = re.compile(rf"[\w{INDIC}]{{2,}}")
#: LaTeX accents, braces and font commands. Other commands, such as \alpha, remain as words.
_LATEX_MARKUP_PATTERN = re.compile(
    r"""\\(?:["'`^~]|(?:text|math)[a-z]*|(?:emph|bf|it|rm|cal|left|right)\b)|[{}]"""
)
#: Prefix stemming conflates inflections without a stemmer per language. It does not improve English.
_STEM_LENGTH = 7
_TITLE_WEIGHT = 2


def tokenize_text(text: str, language: str) -> list[str]:
    """Return the case-folded stems of `text` in order, without stop words and numbers."""
    text = fold_text(_LATEX_MARKUP_PATTERN.sub("", text)).replace("_", " ")
    if not text.isascii():
        text = _UNSPACED_PATTERN.sub(_split_into_bigrams, text)
    stop_words = load_stop_words(language)
    words = [word for word in _WORD_PATTERN.findall(text) if word not in stop_words and not word.isdigit()]
    return [word.removesuffix("s") if language == "en" else word[:_STEM_LENGTH] for word in words]


def _split_into_bigrams(match: re.Match[str]) -> str:
    characters = match[0] if len(match[0]) > 1 else match[0] * 2
    return "".join(f" {characters[index : index + 2]} " for index in range(len(characters) - 1))


def get_author_terms(document: Document) -> list[str]:
    """Return one term per author, independent of the order of the given and family names."""
    tokenized_names = (sorted(re.findall(r"\w+", fold_text(name))) for name in document.authors)
    return ["@" + " ".join(tokens) for tokens in tokenized_names if tokens]


def _count_terms(document: Document, language: str) -> Counter[str]:
    title_terms = tokenize_text(document.title, language) * _TITLE_WEIGHT
    return Counter(title_terms + tokenize_text(document.text, language) + get_author_terms(document))


@dataclass(frozen=True, eq=False)
class TfidfIndex:
    """An inverted index of TF-IDF vectors with sublinear term frequencies.

    Attributes:
        postings: (term_count, document_count). A column has norm 1, or 0 for a document without terms.
        nonempty_document_count: The corpus size for the IDF. Counting empty documents would inflate all IDFs.
    """

    language: str
    terms: list[str]
    postings: csr_array
    nonempty_document_count: int

    @classmethod
    def from_documents(cls, documents: Iterable[Document], language: str) -> TfidfIndex:
        """Index the title, text and authors of each document."""
        index_by_term: dict[str, int] = {}
        term_indices = array("i")
        term_frequencies = array("f")
        offsets = array("i", [0])
        for document in documents:
            term_counts = _count_terms(document, language)
            term_indices.extend([index_by_term.setdefault(term, len(index_by_term)) for term in term_counts])
            term_frequencies.extend(term_counts.values())
            offsets.append(len(term_frequencies))
        vectors = csr_array((term_frequencies, term_indices, offsets), (len(offsets) - 1, len(index_by_term)))
        document_frequencies = np.bincount(vectors.indices)[vectors.indices]
        nonempty_count = int(np.count_nonzero(np.diff(vectors.indptr)))
        vectors.data = _compute_tfidf(vectors.data, document_frequencies, nonempty_count)
        normalize_sparse_rows(vectors)
        return cls(language, list(index_by_term), vectors.T.tocsr(), nonempty_count)

    @cached_property
    def _index_by_term(self) -> dict[str, int]:
        return {term: index for index, term in enumerate(self.terms)}

    def compute_similarities(self, document: Document) -> FloatArray:
        """Return the cosine similarity of `document` to each indexed document, ignoring unknown terms."""
        count_by_term_index = {
            self._index_by_term[term]: count
            for term, count in _count_terms(document, self.language).items()
            if term in self._index_by_term
        }
        postings = self.postings[np.array(list(count_by_term_index), np.int32)]
        term_frequencies = np.array(list(count_by_term_index.values()))
        weights = _compute_tfidf(term_frequencies, np.diff(postings.indptr), self.nonempty_document_count)
        return (weights / np.linalg.norm(weights)) @ postings


def _compute_tfidf(
    term_frequencies: FloatArray, document_frequencies: np.ndarray, document_count: int
) -> FloatArray:
    idf = 1 + np.log(document_count / document_frequencies)
    return ((1 + np.log(term_frequencies)) * idf).astype(np.float32)
