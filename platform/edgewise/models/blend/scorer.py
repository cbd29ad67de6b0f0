"""The blend's scorer, which runs candidate generation, feature extraction and ranking."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from edgewise.data import (
    Activity,
    BoolArray,
    FloatArray,
    IndexArray,
    create_empty_indices,
    find_unique_indices,
)
from edgewise.models.blend.activity import ActivityStatistics
from edgewise.models.blend.arrays import isin_sorted, select_top_items
from edgewise.models.blend.auxiliary import AuxiliaryScorer
from edgewise.models.blend.components import CandidateGenerator, Component, FeatureExtractor
from edgewise.models.blend.context import QueryProfile, RankingContext
from edgewise.models.blend.current_items import CurrentItems
from edgewise.models.blend.history_profile import HistoryProfile
from edgewise.models.blend.item_encoding import ItemEncoder
from edgewise.models.blend.item_tables import ItemTables
from edgewise.models.blend.paper_profile import PaperProfile
from edgewise.models.blend.ranker import Features, Ranker, build_feature_matrix
from edgewise.models.blend.rules import compute_dislike_penalties, compute_promotion_scores, find_promotions
from edgewise.models.blend.similarity import score_similar_to_item, score_similar_to_new_item
from edgewise.scoring.scorer import ActivityScorer, ItemContent, ScoredItems, UserQuery
from edgewise.scoring.vector_scorer import ContentScorer

_CANDIDATE_COUNT = 150
_PAPER_CANDIDATE_COUNT = 200
#: The number of known items that are also ranked, for a request that includes seen items.
_RANKED_KNOWN_ITEM_COUNT = 30
#: If a request lists up to this many items, the ranker scores all of them.
_MAX_REQUESTED_ITEMS = 1000

_EMPTY_QUERY = UserQuery(create_empty_indices())


@dataclass(frozen=True, eq=False)
class BlendScorer(ContentScorer, ActivityScorer):
    """Ranks the candidates of its generators by the features of its extractors.

    Attributes:
        item_vectors: The content of items that were added or changed after training. See `item_encoding`.
        tables: The item data that the components share.
        components: The candidate generators and feature extractors, by their name in the registry.
        ranker: The ranker. For impressions, it predicts a click given that the item is shown.
        catalog_ranker: For impressions, the ranker of the whole catalog, which predicts a click unconditionally.
            `ranker` cannot do that, because an article that was not shown for weeks is often clicked once shown.
        activity: For impressions, the live activity statistics.
        auxiliary: A base model whose score is added to that of `ranker`.
    """

    tables: ItemTables
    components: dict[str, Component]
    ranker: Ranker
    catalog_ranker: Ranker | None = None
    activity: ActivityStatistics | None = None
    auxiliary: AuxiliaryScorer | None = None

    handles_dislikes: ClassVar[bool] = True
    is_indexable: ClassVar[bool] = False

    @cached_property
    def items(self) -> CurrentItems:
        """The item data, including updates after training."""
        return CurrentItems(self.tables, self.item_vectors, self.auxiliary.scorer if self.auxiliary else None)

    @cached_property
    def candidate_generators(self) -> list[CandidateGenerator[Any]]:
        """The components that generate candidates."""
        return [
            component for component in self.components.values() if isinstance(component, CandidateGenerator)
        ]

    @cached_property
    def feature_extractors(self) -> list[FeatureExtractor[Any]]:
        """The components that extract features."""
        return [
            component for component in self.components.values() if isinstance(component, FeatureExtractor)
        ]

    @property
    def unsupported_capabilities(self) -> frozenset[str]:
        """The capabilities for which this blend has no data."""
        is_supported = {"encode": self._encoder.uses_content, "activity": self.activity is not None}
        return frozenset(name for name, supported in is_supported.items() if not supported)

    @property
    def _encoder(self) -> ItemEncoder:
        return ItemEncoder(self.tables, self.items.trained_auxiliary_scorer)

    @property
    def _ranks_papers(self) -> bool:
        return self.tables.references is not None

    def reset_item_vectors(self) -> Self:
        """Return a copy whose item vectors are zero and have the width that its tables and auxiliary need."""
        return replace(self, item_vectors=self._encoder.create_zero_vectors(self.tables.item_count))

    def with_activity(self, activity: Activity) -> Self:
        """Return a copy that includes `activity`, or this scorer if it has no activity statistics."""
        if self.activity is None:
            return self
        # Unlike `replace`, `copy` keeps the cached item data. This runs before every request.
        scorer = copy(self)
        object.__setattr__(scorer, "activity", self.activity.with_activity(activity))
        return scorer

    def get_scorable_items(self, item_count: int) -> BoolArray:
        """Return a mask of all items: a zero item vector only means that the item has not changed."""
        return np.ones(item_count, bool)

    def encode(self, contents: Sequence[ItemContent]) -> FloatArray:
        """Pack `contents` into item vectors."""
        return ItemEncoder(self.tables, self.items.auxiliary_scorer).encode(contents)

    def create_context(self, query: UserQuery) -> RankingContext[Any]:
        """Return the context for ranking items for a user."""
        if self._ranks_papers:
            return self._create_context(query, PaperProfile(self.items, query))
        uses_recency = self.activity is not None or self.tables.transitions is not None
        return self._create_context(query, HistoryProfile(self.items, query, uses_recency))

    def create_paper_context(self, paper: int | ItemContent) -> RankingContext[Any]:
        """Return the context for ranking the papers that relate to a paper index or a draft."""
        return self._create_context(_EMPTY_QUERY, PaperProfile(self.items, paper))

    def extract_feature_matrix(
        self, context: RankingContext[Any], item_indices: IndexArray, feature_names: list[str]
    ) -> FloatArray:
        """Return the named features as a `(len(item_indices), len(feature_names))` matrix."""
        features: Features = {}
        for extractor in self.feature_extractors:
            features |= extractor.extract_features(context, item_indices)
        return build_feature_matrix(features, feature_names, len(item_indices))

    def list_feature_names(self) -> list[str]:
        """Return the names of the features that the extractors provide.

        Raises:
            ValueError: Two extractors provide a feature of the same name.
        """
        first_item = np.zeros(1, np.int32)
        context = self.create_context(UserQuery(first_item))
        names: list[str] = []
        for extractor in self.feature_extractors:
            features = extractor.extract_features(context, first_item)
            if duplicates := sorted(features.keys() & names):
                raise ValueError(
                    f"{type(extractor).__name__} repeats the feature names {duplicates}. Rename them."
                )
            names += features
        return names

    def score(self, queries: Sequence[UserQuery], candidate_indices: IndexArray | None = None) -> FloatArray:
        """Score items. Among many items, those that are not candidates score below all candidates."""
        column_count = self.items.item_count if candidate_indices is None else len(candidate_indices)
        scores = np.empty((len(queries), column_count), np.float32)
        for row, query in zip(scores, queries, strict=True):
            context = self.create_context(query)
            if candidate_indices is None:
                row[:] = self._score_all_items(context)
            elif len(candidate_indices) > _MAX_REQUESTED_ITEMS:
                row[:] = self._score_all_items(context)[candidate_indices]
            else:
                row[:] = self._score_requested_items(context, candidate_indices.astype(np.int32))
        return scores

    def retrieve_top_items(self, query: UserQuery) -> ScoredItems:
        """Return the ranked candidates."""
        context = self.create_context(query)
        item_indices, scores = self._rank_candidates(context, create_empty_indices())
        return item_indices, _subtract_dislike_penalties(context, item_indices, scores)

    def score_similar_items(self, item_indices: IndexArray) -> FloatArray:
        """Score related papers with the ranker, and other similar items with a fixed formula."""
        rows = [
            self._score_related_papers(index)
            if self._ranks_papers
            else score_similar_to_item(self.items, index)
            for index in item_indices.tolist()
        ]
        return np.array(rows, np.float32).reshape(-1, self.items.item_count)

    def score_similar_to_content(self, contents: Sequence[ItemContent]) -> FloatArray:
        """Like `score_similar_items`, for items that are not in the catalog."""
        rows = [
            self._score_related_papers(content)
            if self._ranks_papers
            else score_similar_to_new_item(self.items, content)
            for content in contents
        ]
        return np.array(rows, np.float32).reshape(-1, self.items.item_count)

    def _create_context(self, query: UserQuery, profile: QueryProfile) -> RankingContext[Any]:
        generators = [generator.generate_candidates for generator in self.candidate_generators]
        candidate_count = _PAPER_CANDIDATE_COUNT if self._ranks_papers else _CANDIDATE_COUNT
        return RankingContext(query, profile, self.items, self.activity, generators, candidate_count)

    def _score_related_papers(self, paper: int | ItemContent) -> FloatArray:
        context = self.create_paper_context(paper)
        if context.is_cold_start:
            return np.zeros(self.items.item_count, np.float32)
        return self._score_all_items(context)

    def _score_all_items(self, context: RankingContext[Any]) -> FloatArray:
        """Return the ranker's scores for the candidates, and strictly lower retrieval scores for other items."""
        ranked_indices, ranked_scores = self._rank_candidates(context, create_empty_indices())
        scores = self.items.log_score_floors.copy()
        retrieved_indices = context.retrieval_scores.indices
        scores[retrieved_indices] = context.compute_retrieval_log_scores(retrieved_indices)
        if len(context.query.disliked):
            penalties = compute_dislike_penalties(context)
            ranked_scores -= penalties.values[ranked_indices]
            scores[penalties.indices] -= penalties.values[penalties.indices]
        scores += ranked_scores.min(initial=0) - 1
        scores[ranked_indices] = ranked_scores
        return scores

    def _score_requested_items(self, context: RankingContext[Any], item_indices: IndexArray) -> FloatArray:
        if self.catalog_ranker:
            # `ranker` was trained on shown lists, so the requested items are its candidates.
            scores = self._apply_ranker(context, item_indices, len(item_indices))
        else:
            ranked_indices, ranked_scores = self._rank_candidates(context, item_indices)
            scores = ranked_scores[_find_positions(ranked_indices, item_indices)]
        return _subtract_dislike_penalties(context, item_indices, scores)

    def _rank_candidates(self, context: RankingContext[Any], requested_indices: IndexArray) -> ScoredItems:
        """Score the candidates, the top known items, the promoted items and `requested_indices`, without dislikes."""
        candidates = self._select_candidates(context)
        known_items = context.profile.known_items
        known_scores = context.retrieval_scores.values[known_items]
        top_known_items = select_top_items(known_items, known_scores, _RANKED_KNOWN_ITEM_COUNT)
        promoted_items, promoted_ranks = find_promotions(context)
        extra_items = find_unique_indices(
            np.concatenate([top_known_items, promoted_items, requested_indices])
        )
        item_indices = np.concatenate(
            [candidates, extra_items[~isin_sorted(extra_items, np.sort(candidates))]]
        )

        if self.catalog_ranker and len(item_indices):
            features = self.extract_feature_matrix(context, item_indices, self.catalog_ranker.feature_names)
            scores = self.catalog_ranker.score(features, len(candidates))
        else:
            scores = self._apply_ranker(context, item_indices, len(candidates))
        if len(promoted_items) and len(candidates):
            min_scores = compute_promotion_scores(scores[: len(candidates)], promoted_ranks)
            np.maximum.at(scores, _find_positions(item_indices, promoted_items), min_scores)
        return item_indices, scores

    def _select_candidates(self, context: RankingContext[Any]) -> IndexArray:
        """Return the candidates of the generators, or those of a standalone auxiliary model."""
        auxiliary_scorer = self.items.auxiliary_scorer
        if self.catalog_ranker or not (self.auxiliary and self.auxiliary.is_standalone and auxiliary_scorer):
            return context.candidates
        scores = context.profile.score_with(auxiliary_scorer, None)
        if not scores.any():
            return context.candidates
        indices = np.flatnonzero(self.items.is_servable[: len(scores)]).astype(np.int32)
        indices = indices[~isin_sorted(indices, context.profile.known_items)]
        return select_top_items(indices, scores[indices], _CANDIDATE_COUNT)

    def _apply_ranker(
        self, context: RankingContext[Any], item_indices: IndexArray, candidate_count: int
    ) -> FloatArray:
        """Score items with `ranker` and the auxiliary model. The first `candidate_count` are the candidates."""
        if not len(item_indices) or context.is_cold_start:
            return self.items.log_score_floors[item_indices]
        features = self.extract_feature_matrix(context, item_indices, self.ranker.feature_names)
        scores = self.ranker.score(features, candidate_count)
        auxiliary_scorer = self.items.auxiliary_scorer
        if not (self.auxiliary and auxiliary_scorer):
            return scores
        has_vector = item_indices < len(auxiliary_scorer.item_vectors)
        if has_vector.any():
            auxiliary_scores = context.profile.score_with(auxiliary_scorer, item_indices[has_vector])
            if self.auxiliary.is_standalone and not auxiliary_scores.any():
                # The model has no information on this query, for example because all of its items are new.
                return context.compute_retrieval_log_scores(item_indices)
            scores[has_vector] += self.auxiliary.weight * auxiliary_scores
        return scores


def _subtract_dislike_penalties(
    context: RankingContext[Any], item_indices: IndexArray, scores: FloatArray
) -> FloatArray:
    if not len(context.query.disliked):
        return scores
    return scores - compute_dislike_penalties(context).values[item_indices]


def _find_positions(distinct_indices: IndexArray, item_indices: IndexArray) -> np.ndarray:
    """Return the position in `distinct_indices` of each of `item_indices`."""
    order = np.argsort(distinct_indices)
    return order[distinct_indices[order].searchsorted(item_indices)]
