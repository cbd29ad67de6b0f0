"""Fixed score adjustments for the cases that training has no examples of: dislikes, new items and new events."""

from typing import Any

import numpy as np

from edgewise.data import FloatArray, IndexArray, create_empty_indices, find_unique_indices
from edgewise.models.blend.arrays import isin_sorted, select_top_items, take_rows
from edgewise.models.blend.context import RankingContext
from edgewise.models.blend.similarity import compute_similarity
from edgewise.models.blend.sparse_scores import SparseScores
from edgewise.models.blend.weighted_history import MAX_HISTORY_LENGTH

#: The weight of a dislike relative to a positive event.
_DISLIKE_WEIGHT = 2.0
_DISLIKE_PENALTY_SCALE = 2.0
#: A new item that is the n-th best content match is promoted to at least n times this rank, counted from 1.
_NEW_ITEM_RANK_STRIDE = 3
_MAX_NEW_ITEM_MATCH_RANK = 50
#: The ranks, counted from 0, to which the items most similar to an event after training are promoted.
_NEW_EVENT_RANKS = np.array([2, 6, 11])


def compute_dislike_penalties(context: RankingContext[Any]) -> SparseScores:
    """Return the amount to subtract from each item that is more similar to the dislikes than to the history."""
    disliked = context.query.disliked[-MAX_HISTORY_LENGTH:]
    liked = find_unique_indices(context.query.history[-MAX_HISTORY_LENGTH:])
    to_disliked = compute_similarity(
        context.items, disliked, np.full(len(disliked), _DISLIKE_WEIGHT, np.float32)
    )
    to_liked = compute_similarity(context.items, liked, np.ones(len(liked), np.float32))
    item_indices, similarities = to_disliked.get_scored_items()
    ratios = similarities / (to_liked.values[item_indices] + 0.2 * to_disliked.max_value)
    penalties = _DISLIKE_PENALTY_SCALE * np.log1p(ratios)
    return SparseScores.from_sum(context.items.item_count, (item_indices, penalties))


def find_promotions(context: RankingContext[Any]) -> tuple[IndexArray, IndexArray]:
    """Return the items to promote and the worst rank, counted from 0, that each may have."""
    item_indices = ranks = create_empty_indices()
    new_items = context.items.new_items
    if len(new_items):
        matches = context.profile.match_content()
        if matches.values[new_items].any():
            top_matches = _select_promotable(context, matches, _MAX_NEW_ITEM_MATCH_RANK)
            match_ranks = np.flatnonzero(isin_sorted(top_matches, new_items)).astype(np.int32)
            item_indices = top_matches[match_ranks]
            ranks = _NEW_ITEM_RANK_STRIDE * (match_ranks + 1) - 1

    training_end_time = context.items.tables.training_end_time
    if context.query.last_event_time > (-np.inf if training_end_time is None else training_end_time):
        similarities = compute_similarity(context.items, context.query.history[-1:], np.ones(1, np.float32))
        similar_items = _select_promotable(context, similarities, len(_NEW_EVENT_RANKS))
        item_indices = np.concatenate([item_indices, similar_items])
        ranks = np.concatenate([ranks, _NEW_EVENT_RANKS[: len(similar_items)]])
    return item_indices, ranks


def compute_promotion_scores(candidate_scores: FloatArray, ranks: IndexArray) -> FloatArray:
    """Return, for each of `ranks`, a score just above that of the candidate at that rank."""
    sorted_scores = np.sort(candidate_scores)[::-1]
    return (take_rows(sorted_scores, ranks) + 1e-3 / (1 + ranks)).astype(np.float32)


def _select_promotable(context: RankingContext[Any], scores: SparseScores, count: int) -> IndexArray:
    indices = scores.indices
    indices = indices[context.items.is_servable[indices] & ~isin_sorted(indices, context.profile.known_items)]
    if context.activity:
        # Stale articles are not promoted: only candidates, and new items that have no activity yet.
        is_fresh = isin_sorted(indices, np.sort(context.candidates))
        is_new = isin_sorted(indices, context.items.new_items)
        is_fresh[is_new] |= ~context.activity.has_activity(indices[is_new])
        indices = indices[is_fresh]
    return select_top_items(indices, scores.values[indices], count)
