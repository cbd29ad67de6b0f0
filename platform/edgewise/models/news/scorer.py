"""The base class of the DKN and GLORY scorers."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from edgewise.data import BoolArray, FloatArray, IndexArray
from edgewise.models.news.articles import ArticleBatch, ArticlePreprocessor
from edgewise.models.news.linear_features import LinearTerm, RankingBatch, compute_linear_features
from edgewise.models.news.neighbors import NeighborTable
from edgewise.models.news.vector_layout import VectorLayout
from edgewise.scoring.scorer import ItemContent, UserQuery
from edgewise.scoring.vector_scorer import ContentScorer

#: The number of candidates scored at a time, which bounds the memory of one request.
_CANDIDATE_BLOCK_SIZE = 1024

#: Maps candidate indices and their unpacked segments to the network's scores for one user.
type CandidateScorer = Callable[[IndexArray, list[FloatArray]], FloatArray]


@dataclass(frozen=True, eq=False)
class NewsScorer(ContentScorer):
    """Scores a candidate as the network's output plus an optional linear term.

    Attributes:
        layout: The segments of an item vector: the network's article embeddings, then the content embedding.
        history_length: The number of latest clicks that a score depends on.
    """

    preprocessor: ArticlePreprocessor
    layout: VectorLayout
    linear_term: LinearTerm | None
    history_length: int

    supports_cold_start: ClassVar[bool] = True

    @abstractmethod
    def _encode_articles(self, articles: ArticleBatch) -> list[FloatArray]:
        """Return the network's segments, each `(article_count, segment_dimension)`."""

    @abstractmethod
    def _create_candidate_scorer(
        self, history_indices: IndexArray, history_mask: BoolArray
    ) -> CandidateScorer:
        """Return the scoring function of one user. Both arguments are `(1, history_length)`, latest first."""

    def _get_predecessors(self) -> NeighborTable | None:
        return None

    def _unpack_items(self, item_indices: IndexArray) -> list[FloatArray]:
        return self.layout.unpack_vectors(self.item_vectors[item_indices])

    def encode(self, contents: Sequence[ItemContent]) -> FloatArray:
        """Return `(content_count, dimension)` item vectors for new or edited articles."""
        if not contents:
            return self.item_vectors[:0].copy()
        articles = self.preprocessor.preprocess_documents([content.document for content in contents])
        return self.layout.pack_segments([*self._encode_articles(articles), articles.content_embeddings])

    def score(self, queries: Sequence[UserQuery], candidate_indices: IndexArray | None = None) -> FloatArray:
        """Return `(query_count, candidate_count)` click logits. Without `candidate_indices`, score all items."""
        if candidate_indices is None:
            candidate_indices = np.arange(len(self.item_vectors), dtype=np.int32)
        scores = np.empty((len(queries), len(candidate_indices)), np.float32)
        for query, query_scores in zip(queries, scores, strict=True):
            history_indices, history_mask = self._prepare_history(query)
            score_candidates = self._create_candidate_scorer(history_indices, history_mask)
            history_embeddings = self._unpack_items(history_indices[0])[-1]
            for start in range(0, len(candidate_indices), _CANDIDATE_BLOCK_SIZE):
                block = slice(start, start + _CANDIDATE_BLOCK_SIZE)
                block_indices = candidate_indices[block]
                segments = self._unpack_items(block_indices)
                query_scores[block] = score_candidates(block_indices, segments)
                if self.linear_term:
                    features = compute_linear_features(
                        RankingBatch(history_indices, history_mask, block_indices[None]),
                        history_embeddings[None],
                        segments[-1][None],
                        self.preprocessor.content_embedder.title_dimension,
                        self.linear_term.item_statistics,
                        self._get_predecessors(),
                    )
                    query_scores[block] += features[0] @ self.linear_term.weights
        return scores

    def _prepare_history(self, query: UserQuery) -> tuple[IndexArray, BoolArray]:
        """Return the latest clicks as a batch of one. An empty history has one masked position, as in training."""
        clicks = query.history[::-1][: self.history_length].astype(np.int32)
        if not len(clicks):
            return np.zeros((1, 1), np.int32), np.zeros((1, 1), bool)
        return clicks[None], np.ones((1, len(clicks)), bool)
