"""The VOPRec scorer, which embeds a new paper from its text neighbors and its citation links."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from edgewise.data import Document, FloatArray, IndexArray, normalize_rows
from edgewise.scoring.scorer import ItemContent
from edgewise.scoring.vector_scorer import ContentScorer
from edgewise.text.tfidf import TfidfIndex

_TEXT_NEIGHBOR_COUNT = 30
#: A text neighbor is weighted by its TF-IDF cosine to this power.
_SIMILARITY_EXPONENT = 4
#: The weight of a new paper's text, relative to one citation link.
_TEXT_WEIGHT = 2
_QUERY_PROMINENCE = 0.6


@dataclass(frozen=True, eq=False)
class VoprecScorer(ContentScorer):
    """Scores by cosine. An item vector is a topic embedding followed by one prominence coordinate.

    Attributes:
        tfidf_index: The index of the trained papers' texts.
        citing_papers: `(item_count, item_count)`. The row of an unresolved reference, which has no vector,
            holds the papers that cite it. All other rows are empty.
        default_prominence: The prominence of a paper that arrives after training.
    """

    tfidf_index: TfidfIndex
    citing_papers: csr_array
    default_prominence: float

    def encode(self, contents: Sequence[ItemContent]) -> FloatArray:
        """Return `(content_count, dimension)` item vectors for new papers."""
        return self._encode_with_prominence(contents, self.default_prominence)

    def encode_queries(self, contents: Sequence[ItemContent]) -> FloatArray:
        """Return query vectors for citation suggestions, which are biased toward highly cited papers.

        They must not be stored as item vectors: such an item would outrank the others in its neighbors' lists.
        """
        return self._encode_with_prominence(contents, _QUERY_PROMINENCE)

    def _encode_with_prominence(self, contents: Sequence[ItemContent], prominence: float) -> FloatArray:
        topics = np.zeros((len(contents), self.item_vectors.shape[1] - 1), np.float32)
        for topic, content in zip(topics, contents, strict=True):
            topic += _TEXT_WEIGHT * self._infer_topic_from_text(content.document)
            for item_index in np.unique(content.linked_items):
                topic += self._infer_topic_from_link(item_index)
        return append_prominence(topics, np.full(len(contents), prominence, np.float32))

    def _infer_topic_from_text(self, document: Document) -> FloatArray:
        cosines = self.tfidf_index.compute_similarities(document)
        neighbor_indices = np.flatnonzero(cosines).astype(np.int32)
        if len(neighbor_indices) > _TEXT_NEIGHBOR_COUNT:
            order = np.argpartition(-cosines[neighbor_indices], _TEXT_NEIGHBOR_COUNT)
            neighbor_indices = neighbor_indices[order[:_TEXT_NEIGHBOR_COUNT]]
        weights = cosines[neighbor_indices] ** _SIMILARITY_EXPONENT
        return normalize_rows(weights @ self._get_topics(neighbor_indices))

    def _infer_topic_from_link(self, item_index: int) -> FloatArray:
        """Return the linked paper's topic or, for an unresolved reference, the mean of its citing papers'."""
        paper_indices = np.array([item_index], np.int32)
        if item_index < self.citing_papers.shape[0] and not self.item_vectors[item_index].any():
            start, end = self.citing_papers.indptr[item_index : item_index + 2]
            paper_indices = self.citing_papers.indices[start:end]
        return self._get_topics(paper_indices).sum(axis=0) / np.float32(max(len(paper_indices), 1))

    def _get_topics(self, item_indices: IndexArray) -> FloatArray:
        return normalize_rows(self.item_vectors[item_indices, :-1])


def append_prominence(topics: FloatArray, prominence: FloatArray) -> FloatArray:
    """Append a coordinate that makes the cosine prefer highly cited papers among equally similar ones.

    Args:
        topics: `(paper_count, dimension)`.
        prominence: `(paper_count,)`, the fraction of each squared norm that the new coordinate takes.

    Returns:
        `(paper_count, dimension + 1)` unit vectors. A zero topic gives a zero vector.
    """
    fractions = np.where(topics.any(axis=1), prominence, 0).astype(np.float32)[:, None]
    return np.hstack([normalize_rows(topics) * np.sqrt(1 - fractions), np.sqrt(fractions)])
