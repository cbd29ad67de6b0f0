"""Features from sentence embeddings, which also cover items that were added after training."""

from typing import Self

from edgewise.data import IndexArray
from edgewise.models.blend.arrays import scale_log
from edgewise.models.blend.components import ComponentInputs, FeatureExtractor
from edgewise.models.blend.features.embeddings import compute_paper_similarities
from edgewise.models.blend.history_profile import HistoryContext, HistoryProfile
from edgewise.models.blend.paper_profile import PaperContext, PaperProfile
from edgewise.models.blend.ranker import Features
from edgewise.models.blend.weighted_history import UNIFORM, build_weighting_features


class SentenceFeatures(FeatureExtractor[HistoryProfile]):
    """The cosines between an item and the history's items."""

    @classmethod
    def fit(cls, inputs: ComponentInputs) -> Self | None:
        """Return the extractor if the blend has sentence embeddings."""
        return cls() if inputs.tables.sentence_embeddings else None

    def extract_features(self, context: HistoryContext, item_indices: IndexArray) -> Features:
        """Return the weighted means, the maximum and the mean cube of the cosines."""
        assert context.items.sentence_space
        vectors = context.items.sentence_space.item_vectors
        history = context.profile.history
        cosines = vectors[history.item_indices] @ vectors[item_indices].T
        match_weights = context.profile.compute_match_weights(item_indices)
        cubed_cosines = cosines.clip(0) ** 3 * (match_weights > 0)
        return build_weighting_features("text", history.recency_weights @ cosines) | {
            "text_max": (cosines * match_weights).max(axis=0, initial=0),
            "text_cubed": scale_log(history.recency_weights[UNIFORM] @ cubed_cosines, 0.002),
        }


class PaperSentenceFeatures(FeatureExtractor[PaperProfile]):
    """The similarity between a paper and the query."""

    @classmethod
    def fit(cls, inputs: ComponentInputs) -> Self | None:
        """Return the extractor if the blend has sentence embeddings."""
        return cls() if inputs.tables.sentence_embeddings else None

    def extract_features(self, context: PaperContext, item_indices: IndexArray) -> Features:
        """Return the result of `compute_paper_similarities`."""
        assert context.items.sentence_space
        return compute_paper_similarities("text", context.items.sentence_space, context.profile, item_indices)
