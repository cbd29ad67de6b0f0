"""Candidates for interactions: the neighbors of the history's items, and items with similar content."""

from typing import Self

import numpy as np

from edgewise.models.blend.components import CandidateGenerator, ComponentInputs
from edgewise.models.blend.context import cache_per_request
from edgewise.models.blend.history_profile import HistoryContext, HistoryProfile
from edgewise.models.blend.sparse_scores import SparseScores
from edgewise.models.blend.weighted_history import RECENT
from edgewise.scoring.scorer import ScoredItems

#: A neighbor's weight is multiplied by this power of its user count, which favors popular items.
POPULARITY_EXPONENT = 0.2
_CONTENT_WEIGHT = 0.1


@cache_per_request
def compute_neighbor_scores(context: HistoryContext) -> SparseScores:
    """Return each item's total weight as a co-occurrence or transition neighbor of the history."""
    tables = context.items.tables
    history = context.profile.collaborative_history
    neighbors, cosines = tables.cooccurrence.get_neighbors(history.item_indices)
    terms = [(neighbors, cosines * history.recency_weights.mean(axis=0)[:, None])]
    if tables.transitions:
        successors, weights = tables.transitions.get_neighbors(history.item_indices)
        terms.append((successors, weights * history.recency_weights[RECENT][:, None]))
    return SparseScores.from_sum(context.items.item_count, *terms)


class NeighborGenerator(CandidateGenerator[HistoryProfile]):
    """Retrieves the items that have the same users as the history's items, or that are chosen soon after them."""

    def generate_candidates(self, context: HistoryContext) -> list[ScoredItems]:
        """Return the neighbors, with a bias toward popular items."""
        item_indices, scores = compute_neighbor_scores(context).get_scored_items()
        user_counts = context.profile.get_user_counts(item_indices)
        return [(item_indices, scores * user_counts ** np.float32(POPULARITY_EXPONENT))]


class ContentGenerator(CandidateGenerator[HistoryProfile]):
    """Retrieves the items whose TF-IDF vectors match the history."""

    @classmethod
    def fit(cls, inputs: ComponentInputs) -> Self | None:
        """Return the generator if the items have content."""
        return cls() if inputs.tables.tfidf else None

    def generate_candidates(self, context: HistoryContext) -> list[ScoredItems]:
        """Return the content matches."""
        return [context.profile.match_content().get_scored_items(_CONTENT_WEIGHT)]
