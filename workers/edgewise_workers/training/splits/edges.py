"""Splits interactions or citations for full-ranking evaluation."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from edgewise.data import BoolArray, Dataset, IndexArray, Interactions, build_binary_matrix
from edgewise.evaluation.full_ranking import Holdout, evaluate_holdout
from edgewise.models.popular.scorer import PopularityScorer
from edgewise.scoring.batch import BatchScorer, EdgeKind
from edgewise_workers.training.protocol import FitResult

_HOLDOUT_FRACTION = 0.2
#: More queries would slow training for little gain in precision.
_MAX_VALIDATION_QUERY_COUNT = 3000
_MAX_TEST_QUERY_COUNT = 5000
#: With fewer queries, the validation metric is mostly noise.
_MIN_QUERY_COUNT = 20


@dataclass(frozen=True, eq=False)
class EdgeSplit:
    """A `DataSplit` of interactions or citations."""

    train: Dataset
    edge_kind: EdgeKind
    validation_holdout: Holdout
    test_holdout: Holdout

    def _build_batch_scorer(self, fit_result: FitResult[Any]) -> BatchScorer:
        return BatchScorer(fit_result.scorer, self.train, self.edge_kind, fit_result.user_vectors)

    def evaluate_validation(self, fit_result: FitResult[Any]) -> float:
        """Return NDCG@10 on the validation holdout."""
        batch_scorer = self._build_batch_scorer(fit_result)
        return evaluate_holdout(batch_scorer, self.validation_holdout, ranking_only=True)["ndcg"]

    def evaluate_test(self, fit_result: FitResult[Any]) -> dict[str, float]:
        """Return the metrics of `evaluate_holdout` on the test holdout."""
        return evaluate_holdout(self._build_batch_scorer(fit_result), self.test_holdout)

    def evaluate_baseline(self) -> dict[str, float]:
        """Return the test metrics of the popularity baseline."""
        batch_scorer = BatchScorer(PopularityScorer(self.train.popularity), self.train, self.edge_kind)
        return evaluate_holdout(batch_scorer, self.test_holdout)


class _HeldOutEdges(NamedTuple):
    """Distinct (query, target item) pairs that the training data lacks, as arrays of shape (edge_count,)."""

    query_indices: IndexArray
    target_indices: IndexArray
    is_test: BoolArray
    is_servable: BoolArray
    matrix_shape: tuple[int, int]

    def build_holdout(self, mask: BoolArray, max_query_count: int, seed: int) -> Holdout:
        """Build a holdout from the servable edges that `mask` selects."""
        mask = mask & self.is_servable
        relevant = build_binary_matrix(self.query_indices[mask], self.target_indices[mask], self.matrix_shape)
        return Holdout.from_relevance(relevant, max_query_count, seed)


def split_edges(dataset: Dataset, seed: int, edge_kind: EdgeKind) -> EdgeSplit | None:
    """Hold out each user's latest interactions or random citations, half for validation and half for testing.

    Returns:
        The split, or None if either holdout has too few queries.
    """
    hold_out = _hold_out_interactions if edge_kind == "interactions" else _hold_out_citations
    train, edges = hold_out(dataset, np.random.default_rng(seed))
    validation_holdout = edges.build_holdout(~edges.is_test, _MAX_VALIDATION_QUERY_COUNT, seed)
    test_holdout = edges.build_holdout(edges.is_test, _MAX_TEST_QUERY_COUNT, seed)
    if min(len(validation_holdout.query_indices), len(test_holdout.query_indices)) < _MIN_QUERY_COUNT:
        return None
    return EdgeSplit(train, edge_kind, validation_holdout, test_holdout)


def _hold_out_interactions(dataset: Dataset, rng: np.random.Generator) -> tuple[Dataset, _HeldOutEdges]:
    events = dataset.interactions
    is_held_out = _select_latest_events(events, rng)
    train = replace(dataset, interactions=events.select(~is_held_out))
    held_out_pairs = build_binary_matrix(
        events.user_indices[is_held_out], events.item_indices[is_held_out], train.user_items.shape
    )
    new_pairs = (held_out_pairs > train.user_items).tocoo()
    is_test = rng.random(len(new_pairs.row)) < 0.5
    is_servable = dataset.has_item_record[new_pairs.col]
    return train, _HeldOutEdges(new_pairs.row, new_pairs.col, is_test, is_servable, new_pairs.shape)


def _hold_out_citations(dataset: Dataset, rng: np.random.Generator) -> tuple[Dataset, _HeldOutEdges]:
    is_train = rng.random(len(dataset.citations)) >= _HOLDOUT_FRACTION
    train = replace(dataset, citations=dataset.citations.select(is_train))
    new_pairs = (dataset.citation_adjacency > train.citation_adjacency).tocoo()
    is_upper = new_pairs.row < new_pairs.col
    # Both directions of an edge go into the same holdout.
    query_indices = np.r_[new_pairs.row[is_upper], new_pairs.col[is_upper]]
    target_indices = np.r_[new_pairs.col[is_upper], new_pairs.row[is_upper]]
    is_test = np.tile(rng.random(is_upper.sum()) < 0.5, 2)
    is_servable = dataset.has_item_record[query_indices] & dataset.has_item_record[target_indices]
    return train, _HeldOutEdges(query_indices, target_indices, is_test, is_servable, new_pairs.shape)


def _select_latest_events(events: Interactions, rng: np.random.Generator) -> BoolArray:
    """Select the latest `_HOLDOUT_FRACTION` of each user's events, but never all of them.

    Untimed events precede timed ones, and ties are broken at random.
    """
    tie_breakers = rng.random(len(events))
    time_order = np.lexsort((tie_breakers, np.nan_to_num(events.times, nan=-np.inf), events.user_indices))
    event_counts = np.bincount(events.user_indices, minlength=len(events.users))
    # Stochastic rounding also holds out events of users with short histories.
    held_out_counts = np.floor(event_counts * _HOLDOUT_FRACTION + rng.random(len(event_counts)))
    holdout_starts = event_counts.cumsum() - np.minimum(held_out_counts, event_counts - 1)
    is_held_out = np.empty(len(events), bool)
    is_held_out[time_order] = np.arange(len(events)) >= holdout_starts[events.user_indices]
    return is_held_out
