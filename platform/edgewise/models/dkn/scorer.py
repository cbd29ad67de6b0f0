"""Serves a trained DKN network on NumPy arrays."""

from dataclasses import dataclass

import numpy as np

from edgewise.data import BoolArray, FloatArray, IndexArray
from edgewise.models.dkn.network import DknNetwork
from edgewise.models.news.articles import ArticleBatch
from edgewise.models.news.scorer import CandidateScorer, NewsScorer


@dataclass(frozen=True, eq=False)
class DknScorer(NewsScorer):
    """The DKN scorer. An item vector packs the KCNN output and the content embedding."""

    network: DknNetwork

    def _encode_articles(self, articles: ArticleBatch) -> list[FloatArray]:
        return [self.network.kcnn(articles)]

    def _create_candidate_scorer(
        self, history_indices: IndexArray, history_mask: BoolArray
    ) -> CandidateScorer:
        history = np.hstack(self._unpack_items(history_indices[0]))[None]
        return lambda _, segments: self.network(history, history_mask, np.hstack(segments)[None])[0]
