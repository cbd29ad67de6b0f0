"""Features from the item embeddings of a base model. Any `VectorScorer` can be registered with these classes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edgewise.data import IndexArray
from edgewise.models.bigi.scorer import EncoderScorer
from edgewise.models.blend.components import Component, ComponentInputs, FeatureExtractor
from edgewise.models.blend.embeddings import EmbeddingSpace, QuantizedMatrix
from edgewise.models.blend.history_profile import HistoryContext, HistoryProfile
from edgewise.models.blend.paper_profile import PaperContext, PaperProfile
from edgewise.models.blend.ranker import Features
from edgewise.models.blend.weighted_history import build_weighting_features
from edgewise.scoring.vector_scorer import VectorScorer


@dataclass(frozen=True, eq=False)
class BaseModelEmbeddings(Component):
    """A quantized copy of a base model's embeddings.

    Attributes:
        model_name: The name of the base model, which is the prefix of the feature names.
        space: Its embeddings.
    """

    model_name: str
    space: EmbeddingSpace

    @classmethod
    def fit(cls, inputs: ComponentInputs) -> Self | None:
        """Quantize the base model's embeddings, if it has any."""
        scorer = inputs.base_scorer
        if not (inputs.base_model and isinstance(scorer, VectorScorer)):
            return None
        query_vectors = None
        if isinstance(scorer, EncoderScorer) and not scorer.has_user_embeddings:
            # The user encoder is linear, so a user is the sum of single-item users.
            single_item_histories = np.arange(len(scorer.item_vectors), dtype=np.int32)[:, None]
            query_vectors = QuantizedMatrix.from_floats(scorer.encoder(list(single_item_histories)))
        item_vectors = QuantizedMatrix.from_floats(scorer.item_vectors)
        return cls(inputs.base_model, EmbeddingSpace(item_vectors, query_vectors))


class EmbeddingFeatures(BaseModelEmbeddings, FeatureExtractor[HistoryProfile]):
    """The similarity between an item and the history."""

    def extract_features(self, context: HistoryContext, item_indices: IndexArray) -> Features:
        """Return the cosine for each weighting of the history."""
        history = context.profile.collaborative_history
        cosines = self.space.compute_cosines(history.item_indices, history.recency_weights, item_indices)
        return build_weighting_features(self.model_name, cosines)


class PaperEmbeddingFeatures(BaseModelEmbeddings, FeatureExtractor[PaperProfile]):
    """The similarity between a paper and the query."""

    def extract_features(self, context: PaperContext, item_indices: IndexArray) -> Features:
        """Return the result of `compute_paper_similarities`."""
        return compute_paper_similarities(self.model_name, self.space, context.profile, item_indices)


def compute_paper_similarities(
    name: str, space: EmbeddingSpace, profile: PaperProfile, item_indices: IndexArray
) -> Features:
    """Return each paper's cosine to the query, and its mean and maximum cosine to the query's linked papers.

    A query without an embedding is represented by its linked papers and its text neighbors.
    """
    query_papers = profile.query_item
    query_weights = np.ones(1, np.float32)
    if not space.item_vectors[query_papers].any():
        neighbors, word_cosines = profile.text_neighbors
        neighbor_weights = word_cosines**4
        neighbor_weights = 2 * neighbor_weights / (neighbor_weights.sum() + 1e-12)
        query_papers = np.concatenate([profile.linked_items, neighbors])
        query_weights = np.concatenate([profile.link_weights, neighbor_weights])
    link_cosines = space.item_vectors[profile.linked_items] @ space.item_vectors[item_indices].T
    return {
        name: space.compute_cosines(query_papers, query_weights[None], item_indices)[0],
        f"{name}_of_links": profile.link_weights @ link_cosines / (len(profile.linked_items) + 1),
        f"{name}_max_of_links": link_cosines.max(axis=0, initial=0),
    }
