"""The interface through which evaluation and serving get scores from a trained model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from edgewise.data import (
    Activity,
    BoolArray,
    Document,
    FloatArray,
    IndexArray,
    TimestampArray,
    create_empty_indices,
)

#: The dislike penalty of a user who has only dislikes.
_MAX_DISLIKE_PENALTY = 0.5

#: Item indices and a score or weight for each.
type ScoredItems = tuple[IndexArray, FloatArray]


@dataclass(frozen=True, eq=False)
class UserQuery:
    """The user for whom items are scored.

    Attributes:
        history: The item indices of the user's positive events, oldest first.
        vector: The embedding that is stored on the user's node, if there is one.
        weights: The weight of each event in `history`. None means 1 for all.
        times: The timestamp of each event in `history`. None means that no event has one.
        disliked: The indices of the items that the user disliked.
        timestamp: The time for which to score. NaN means the latest time that the scorer has data for.
    """

    history: IndexArray
    vector: FloatArray | None = None
    weights: FloatArray | None = None
    times: TimestampArray | None = None
    disliked: IndexArray = field(default_factory=create_empty_indices)
    timestamp: float = float("nan")

    @property
    def dislike_penalty(self) -> float:
        """The factor with which an item's score for `disliked` is subtracted from its score for `history`."""
        return _MAX_DISLIKE_PENALTY * len(self.disliked) / max(len(self.disliked) + len(self.history), 1)

    @property
    def last_event_time(self) -> float:
        """The timestamp of the last event in `history`, or NaN if it has none."""
        return np.nan if self.times is None or not len(self.times) else self.times[-1]


@dataclass(frozen=True, eq=False)
class ItemContent:
    """The content of an item that was not in the training data.

    Attributes:
        document: Its text and metadata.
        linked_items: The indices of the items that it cites or is cited by.
    """

    document: Document
    linked_items: IndexArray = field(default_factory=create_empty_indices)


class Scorer(ABC):
    """A pure function of a model version's weights. Evaluation and serving call the same scorer.

    A scorer is a frozen dataclass that `models.serialization` can store. It holds neither user ids nor per-user
    arrays. Only `score` is required: the other methods have defaults, so callers need no type checks for them.

    Attributes:
        handles_dislikes: Whether `score` accounts for dislikes and gives meaningful scores for every query.
        supports_cold_start: Whether its scores for an empty history are better than popularity.
    """

    handles_dislikes: ClassVar[bool] = False
    supports_cold_start: ClassVar[bool] = False

    @abstractmethod
    def score(self, queries: Sequence[UserQuery], candidate_indices: IndexArray | None = None) -> FloatArray:
        """Score each candidate for each query. A score need not be a product of two vectors.

        Args:
            queries: The users.
            candidate_indices: The items to score. None means all items.

        Returns:
            A new `(query_count, candidate_count)` array of finite scores. Higher is better.
        """

    def score_similar_items(self, item_indices: IndexArray) -> FloatArray:
        """Return the `(len(item_indices), item_count)` similarities of the given items to all items.

        By default, these are the scores of a user whose history is that one item.
        """
        return self.score([UserQuery(np.array([item_index], np.int32)) for item_index in item_indices])

    def get_scorable_items(self, item_count: int) -> BoolArray:
        """Return the `(item_count,)` mask of the items whose scores are meaningful."""
        return np.ones(item_count, bool)

    def retrieve_top_items(self, query: UserQuery) -> ScoredItems | None:
        """Find the highest-scoring items without scoring all items.

        Returns:
            Items and their values in `score([query])`, in any order. No other item scores higher, except
            possibly the user's own items. None if the scorer does not support retrieval.
        """
        return None

    def with_activity(self, activity: Activity) -> Self:
        """Return a scorer that includes `activity`. Only an `ActivityScorer` changes."""
        return self

    @property
    def unsupported_capabilities(self) -> frozenset[str]:
        """The capabilities of the class that these particular weights do not provide."""
        return frozenset()


class ActivityScorer(Scorer):
    """A scorer that uses item activity after training, such as recent click rates."""

    @abstractmethod
    def with_activity(self, activity: Activity) -> Self:
        """Return a copy that includes `activity`. Its order and its split into calls do not affect scores."""


def score_with_fallback(
    scorer: Scorer,
    popularity: FloatArray,
    queries: Sequence[UserQuery],
    candidate_indices: IndexArray | None = None,
) -> tuple[FloatArray, BoolArray]:
    """Score candidates, and handle cold start and dislikes for a scorer that does not.

    Args:
        scorer: The model.
        popularity: The `(item_count,)` scores for cold-start users, unless the scorer supports cold start.
        queries: The users.
        candidate_indices: The items to score. None means all items.

    Returns:
        The `(query_count, candidate_count)` scores and the `(query_count,)` mask of cold-start users.
    """
    has_candidates = candidate_indices is None or len(candidate_indices) > 0
    scores = (
        scorer.score(queries, candidate_indices)
        if has_candidates
        else np.empty((len(queries), 0), np.float32)
    )
    is_cold_start = np.array([query.vector is None and not len(query.history) for query in queries])
    if scorer.handles_dislikes:
        return scores, is_cold_start
    is_cold_start |= ~scores.any(axis=1)
    if not scorer.supports_cold_start:
        scores[is_cold_start] = popularity if candidate_indices is None else popularity[candidate_indices]
    for query, user_scores, is_cold_start_user in zip(queries, scores, is_cold_start, strict=True):
        if len(query.disliked) and has_candidates and not is_cold_start_user:
            dislike_scores = scorer.score([UserQuery(query.disliked)], candidate_indices)[0]
            user_scores -= query.dislike_penalty * dislike_scores
    return scores, is_cold_start
