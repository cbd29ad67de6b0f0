"""The state of one ranking request, which all components share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, Protocol

import numpy as np

from edgewise.data import FloatArray, IndexArray
from edgewise.models.blend.activity import ActivityStatistics
from edgewise.models.blend.arrays import isin_sorted, select_top_items
from edgewise.models.blend.current_items import CurrentItems
from edgewise.models.blend.sparse_scores import SparseScores
from edgewise.scoring.scorer import ScoredItems, UserQuery
from edgewise.scoring.vector_scorer import VectorScorer


class QueryProfile(Protocol):
    """The representation of a query that candidate generation and feature extraction start from.

    Attributes:
        query_item: The item that is itself the query, as an array of one index. Empty for other queries.
        known_items: The sorted indices of the items that are not candidates, such as the user's history.
    """

    query_item: IndexArray
    known_items: IndexArray

    def match_content(self) -> SparseScores:
        """Return the TF-IDF similarity of items to the query."""

    def score_with(self, scorer: VectorScorer, item_indices: IndexArray | None) -> FloatArray:
        """Return another model's scores for the query. None for `item_indices` means all of that model's items."""


@dataclass(eq=False)
class RankingContext[ProfileT: QueryProfile]:
    """A query with its candidates, which are generated on first use.

    Attributes:
        query: The user. Its history is empty if the query is a paper or a draft.
        profile: The task's representation of the query.
        items: The item data.
        activity: The live activity statistics, which only a blend of impressions has.
        generators: The `generate_candidates` method of each candidate generator.
        max_candidate_count: The number of candidates, if there are enough items.
        cache: The results of the functions that are decorated with `cache_per_request`.
    """

    query: UserQuery
    profile: ProfileT
    items: CurrentItems
    activity: ActivityStatistics | None
    generators: Sequence[Callable[[RankingContext[ProfileT]], list[ScoredItems]]]
    max_candidate_count: int
    cache: dict[object, Any] = field(default_factory=dict)

    @cached_property
    def retrieval_scores(self) -> SparseScores:
        """The sum of the scores of all candidate generators."""
        results = [result for generate_candidates in self.generators for result in generate_candidates(self)]
        scores = SparseScores.from_sum(self.items.item_count, *results)
        return scores.remove_items(self.profile.query_item) if len(self.profile.query_item) else scores

    @cached_property
    def candidates(self) -> IndexArray:
        """The top items by retrieval score that are not known items, followed by popular items if too few."""
        scores = self.retrieval_scores
        known_items = self.profile.known_items
        count = self.max_candidate_count
        indices = scores.indices[self.items.is_servable[scores.indices]]
        indices = select_top_items(indices, scores.values[indices], count + len(known_items))
        indices = indices[~isin_sorted(indices, known_items)][:count]
        if len(indices) == count:
            return indices
        popular_items = self.items.popular_items
        is_available = (scores.values[popular_items] == 0) & ~isin_sorted(popular_items, known_items)
        return np.concatenate([indices, popular_items[is_available][: count - len(indices)]])

    @property
    def is_cold_start(self) -> bool:
        """Whether the ranker has no information, so that popularity is the best ranking."""
        return self.activity is None and not len(self.retrieval_scores.indices)

    @property
    def timestamp(self) -> float:
        """The time for which to score: the query's, or else that of the latest activity."""
        if self.activity and np.isnan(self.query.timestamp):
            return self.activity.latest_time
        return self.query.timestamp

    def compute_retrieval_log_scores(self, item_indices: IndexArray) -> FloatArray:
        """Return the logarithm of each item's normalized retrieval score plus its popularity floor."""
        scores = self.retrieval_scores
        return np.log(scores.values[item_indices] / scores.max_value + self.items.score_floors[item_indices])


def cache_per_request[ProfileT: QueryProfile, ResultT](
    compute: Callable[[RankingContext[ProfileT]], ResultT],
) -> Callable[[RankingContext[ProfileT]], ResultT]:
    """Decorate a function of the context so that several components can call it and it runs once."""

    @wraps(compute)
    def get_result(context: RankingContext[ProfileT]) -> ResultT:
        if compute not in context.cache:
            context.cache[compute] = compute(context)
        result: ResultT = context.cache[compute]
        return result

    return get_result
