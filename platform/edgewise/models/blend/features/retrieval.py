"""Features that pass the result of candidate generation to the ranker."""

import numpy as np

from edgewise.data import IndexArray
from edgewise.models.blend.components import FeatureExtractor
from edgewise.models.blend.context import QueryProfile, RankingContext
from edgewise.models.blend.ranker import Features


class RetrievalFeatures(FeatureExtractor[QueryProfile]):
    """The summed score of the candidate generators."""

    def extract_features(self, context: RankingContext[QueryProfile], item_indices: IndexArray) -> Features:
        """Return the log retrieval score, and the log of the rank that it has among the candidates."""
        scores = context.retrieval_scores.values
        ranks = np.sort(-scores[context.candidates]).searchsorted(-scores[item_indices])
        return {
            "retrieval_score": context.compute_retrieval_log_scores(item_indices),
            "retrieval_rank": np.log1p(ranks),
        }
