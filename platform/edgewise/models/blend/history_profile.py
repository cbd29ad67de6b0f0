"""The query profile for interactions and impressions: a user's weighted history."""

from functools import cached_property

import numpy as np

from edgewise.data import FloatArray, IndexArray, create_empty_indices, find_unique_indices
from edgewise.models.blend.arrays import isin_sorted, take_rows
from edgewise.models.blend.context import RankingContext
from edgewise.models.blend.current_items import CurrentItems
from edgewise.models.blend.similarity import match_content
from edgewise.models.blend.sparse_scores import SparseScores
from edgewise.models.blend.weighted_history import LAST, RECENT, UNIFORM, WeightedHistory
from edgewise.scoring.scorer import UserQuery
from edgewise.scoring.vector_scorer import VectorScorer

#: The number of items with users that substitute for the history items that have none.
_SUBSTITUTE_COUNT = 10

type HistoryContext = RankingContext[HistoryProfile]


class HistoryProfile:
    """Implements `QueryProfile` for a user.

    Args:
        items: The item data.
        query: The user.
        uses_recency: Whether the training events had an order from which recency features could be learned.

    Attributes:
        history: The user's items. It has only the uniform weighting unless `uses_recency` is true.
    """

    def __init__(self, items: CurrentItems, query: UserQuery, uses_recency: bool) -> None:
        self._items = items
        self._query = query
        history = WeightedHistory.from_query(query)
        self._all_weights = history.recency_weights
        self.history = (
            history if uses_recency else WeightedHistory(history.item_indices, self._all_weights[:1])
        )
        self.query_item = create_empty_indices()
        self.known_items = find_unique_indices(
            np.concatenate([query.history, query.disliked], dtype=np.int32)
        )

    def match_content(self) -> SparseScores:
        """Return the TF-IDF similarity of items to the history."""
        weights = self._all_weights[UNIFORM:LAST].mean(axis=0)
        return match_content(self._items, self.history.item_indices, weights)

    def score_with(self, scorer: VectorScorer, item_indices: IndexArray | None) -> FloatArray:
        """Return another model's scores for the part of the history that it has vectors for."""
        history = self._query.history
        return scorer.score([UserQuery(history[history < len(scorer.item_vectors)])], item_indices)[0]

    def get_user_counts(self, item_indices: IndexArray) -> FloatArray:
        """Return the number of users of each item at training time. Only for the interactions task."""
        assert self._items.tables.user_counts is not None
        return take_rows(self._items.tables.user_counts, item_indices)

    @cached_property
    def collaborative_history(self) -> WeightedHistory:
        """The history in which items without users pass their weight to the closest content matches with users."""
        item_indices = self.history.item_indices
        weights = self.history.recency_weights
        is_cold = self.get_user_counts(item_indices) == 0
        if not (is_cold.any() and self._items.tfidf_matrix):
            return self.history
        matches = match_content(self._items, item_indices[is_cold], self._all_weights[RECENT, is_cold])
        match_indices, cosines = matches.get_scored_items()
        is_usable = (self.get_user_counts(match_indices) > 0) & ~isin_sorted(match_indices, item_indices)
        usable_matches = match_indices[is_usable], cosines[is_usable] ** 2
        substitutes, scores = SparseScores.from_sum(self._items.item_count, usable_matches).select_top(
            _SUBSTITUTE_COUNT
        )
        substitute_weights = weights[:, is_cold].sum(axis=1, keepdims=True) * scores / scores.sum()
        return WeightedHistory(
            np.concatenate([item_indices[~is_cold], substitutes]),
            np.hstack([weights[:, ~is_cold], substitute_weights]),
        )

    def compute_match_weights(self, item_indices: IndexArray) -> FloatArray:
        """Return the `(history_length, len(item_indices))` factors of similarities between history and items.

        A factor is the history item's weight relative to the highest one, and 0 for an item paired with itself.
        """
        weights = self.history.recency_weights[UNIFORM]
        is_other_item = self.history.item_indices[:, None] != item_indices
        return is_other_item * (weights / weights.max(initial=1e-9))[:, None]
