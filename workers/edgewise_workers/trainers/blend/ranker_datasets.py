"""Builds the ranker's training and validation groups from a data split, and evaluates scores of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from edgewise.data import FloatArray, IndexArray
from edgewise.evaluation.impressions import compute_impression_metrics
from edgewise.evaluation.metrics import compute_ranking_metrics
from edgewise.models.blend.ranker import Ranker
from edgewise.models.blend.scorer import BlendScorer
from edgewise.scoring.top_k import select_top_k
from edgewise_workers.trainers.blend import BlendSettings
from edgewise_workers.trainers.blend.assembly import build_publication_activity
from edgewise_workers.trainers.blend.ranker_training import Fold
from edgewise_workers.trainers.blend.ranking_groups import (
    RankingGroup,
    collect_groups,
    iterate_catalog_groups,
    iterate_edge_groups,
    iterate_impression_groups,
)
from edgewise_workers.training.splits.edges import EdgeSplit
from edgewise_workers.training.splits.impressions import ImpressionHoldout, ImpressionSplit
from edgewise_workers.training.timeline import Timeline

type ProgressCallback = Callable[[float], None]

#: One group in this many is held out for early stopping. Each ensemble member holds out different ones.
_FOLD_COUNT = 4
#: With at least this many training rows, one ranker is trained instead of an ensemble.
_MAX_ENSEMBLE_ROWS = 400_000
#: If impressions are longer than this on average, fewer of them are used, which bounds the memory.
_MAX_MEAN_IMPRESSION_LENGTH = 50
_NDCG_CUTOFF = 10


def count_ensemble_members(groups: Sequence[RankingGroup], settings: BlendSettings) -> int:
    """Return the number of rankers to train on `groups` and average."""
    row_count = sum(len(group.item_indices) for group in groups if group.labels.any())
    return settings.members if row_count < _MAX_ENSEMBLE_ROWS else 1


def _split_folds(groups: Sequence[RankingGroup], settings: BlendSettings) -> list[Fold]:
    return [
        Fold(
            [group for index, group in enumerate(groups) if index % _FOLD_COUNT != fold_index],
            groups[fold_index::_FOLD_COUNT],
        )
        for fold_index in range(count_ensemble_members(groups, settings))
    ]


class RankerDatasetBuilder(ABC):
    """The ranking groups of one data split. Neither `folds` nor `validation_groups` reads the test holdout.

    Attributes:
        feature_names: The feature columns of the groups.
        folds: The training data of each ensemble member.
        validation_groups: The groups of the split's validation holdout.
        baseline_features: The features that are compared with the blend as single-feature rankers, by their
            key in the stored `BlendSettings.validation`.
    """

    feature_names: list[str]
    folds: list[Fold]
    validation_groups: list[RankingGroup]
    baseline_features: ClassVar[dict[str, str]]

    def score_validation_groups(self, ranker: Ranker) -> list[FloatArray]:
        """Return the scores of each of `validation_groups`."""
        columns = [self.feature_names.index(name) for name in ranker.feature_names]
        return [
            ranker.score(group.features[:, columns], group.candidate_count)
            for group in self.validation_groups
        ]

    @abstractmethod
    def evaluate_ranker(self, ranker: Ranker) -> float:
        """Return the split's validation metric for `ranker`, computed from `validation_groups`."""

    @abstractmethod
    def build_refit_groups(self, report_progress: ProgressCallback) -> list[RankingGroup]:
        """Return the groups for the refit after the test, which include the test holdout's labels."""


class EdgeDatasetBuilder(RankerDatasetBuilder):
    """Groups of users or papers, labeled by the held-out interactions or citations."""

    baseline_features: ClassVar[dict[str, str]] = {
        "first": "retrieval_score",
        "popular": "popularity",
        "walks": "cooccurrence",
        "linear": "ease",
        "after recent": "transition_recent",
        "paths": "two_hop_paths",
        "words": "words",
    }

    def __init__(
        self,
        split: EdgeSplit,
        scorer: BlendScorer,
        settings: BlendSettings,
        report_progress: ProgressCallback,
    ) -> None:
        self._split = split
        self._scorer = scorer
        self._settings = settings
        self.feature_names = scorer.list_feature_names()
        holdout = split.validation_holdout
        extra_queries = self._sample_extra_queries(holdout.relevant, holdout.query_indices)
        query_indices = np.concatenate([holdout.query_indices, extra_queries])
        self._groups = self._build_groups(query_indices, holdout.relevant, report_progress)
        self.folds = _split_folds(self._groups, settings)
        validation_queries = set(holdout.query_indices.tolist())
        self.validation_groups = [group for group in self._groups if group.query_index in validation_queries]

    def evaluate_ranker(self, ranker: Ranker) -> float:
        """Return the mean NDCG@10."""
        holdout = self._split.validation_holdout
        hits = np.zeros((len(holdout.query_indices), _NDCG_CUTOFF), bool)
        for group, scores in zip(self.validation_groups, self.score_validation_groups(ranker), strict=True):
            top_positions = select_top_k(scores[: group.candidate_count], _NDCG_CUTOFF)
            row = holdout.query_indices.searchsorted(group.query_index)
            hits[row, : len(top_positions)] = group.labels[top_positions]
        relevant_counts = np.diff(holdout.relevant.indptr)[holdout.query_indices]
        return float(compute_ranking_metrics(hits, relevant_counts)["ndcg"].mean())

    def build_refit_groups(self, report_progress: ProgressCallback) -> list[RankingGroup]:
        """Relabel the groups with both holdouts, and add the queries that only the test holdout has labels for."""
        relevance = self._split.validation_holdout.relevant + self._split.test_holdout.relevant
        used_queries = np.array([group.query_index for group in self._groups], np.int32)
        extra_queries = self._sample_extra_queries(relevance, used_queries)
        relabeled_groups = [group.with_labels(relevance) for group in self._groups]
        return relabeled_groups + self._build_groups(extra_queries, relevance, report_progress)

    def _build_groups(
        self, query_indices: IndexArray, relevance: csr_array, report_progress: ProgressCallback
    ) -> list[RankingGroup]:
        groups = iterate_edge_groups(self._scorer, self._split, query_indices, relevance, self._settings.seed)
        return collect_groups(groups, len(query_indices), report_progress)

    def _sample_extra_queries(self, relevance: csr_array, used_queries: IndexArray) -> IndexArray:
        """Return more queries with labels, up to a total of `settings.examples`."""
        labeled_queries = np.flatnonzero(np.diff(relevance.indptr))
        unused_queries = np.setdiff1d(labeled_queries, used_queries).astype(np.int32)
        max_count = max(self._settings.examples - len(used_queries), 0)
        return np.random.default_rng(self._settings.seed).permutation(unused_queries)[:max_count]


class ImpressionDatasetBuilder(RankerDatasetBuilder):
    """Groups of impressions. Those of the training split are usable, because a replay gives each only its past.

    Attributes:
        split: The data split.
    """

    baseline_features: ClassVar[dict[str, str]] = {
        "rate 1h": "click_rate_1h",
        "rate 1d": "click_rate_1d",
        "taken 1h": "interaction_share_1h",
        "categories": "categories",
        "words": "words",
    }

    def __init__(
        self,
        split: ImpressionSplit,
        scorer: BlendScorer,
        settings: BlendSettings,
        report_progress: ProgressCallback,
    ) -> None:
        self.split = split
        self._scorer = scorer
        self._settings = settings
        self.feature_names = scorer.list_feature_names()

        timeline = Timeline(split.train)
        impressions = timeline.build_training_impressions(np.random.default_rng(settings.seed))
        is_latest = np.arange(len(impressions)) >= len(impressions) - settings.lists
        later_row_counts = impressions.offsets[-1] - impressions.offsets[1:]
        fits_in_memory = later_row_counts < _MAX_MEAN_IMPRESSION_LENGTH * settings.lists
        impressions = impressions.select(is_latest & fits_in_memory)
        self._training_holdout = ImpressionHoldout.from_timeline(timeline, impressions)
        self._scorer_without_events = replace(scorer, activity=build_publication_activity(split.train))

        training_groups = iterate_impression_groups(self._scorer_without_events, self._training_holdout)
        self._training_groups = collect_groups(training_groups, len(impressions), report_progress)
        self.validation_groups = list(iterate_impression_groups(scorer, split.validation_holdout))
        member_count = count_ensemble_members(self._training_groups, settings)
        self.folds = [Fold(self._training_groups, self.validation_groups)] * member_count

    def compute_aucs(self, scores: np.ndarray) -> np.ndarray:
        """Return the AUC of each validation impression, given the concatenated scores of their items."""
        return compute_impression_metrics(scores, self.split.validation_holdout.impressions)["auc"]

    def evaluate_ranker(self, ranker: Ranker) -> float:
        """Return the mean AUC."""
        return float(np.nanmean(self.compute_aucs(np.concatenate(self.score_validation_groups(ranker)))))

    def build_refit_groups(self, report_progress: ProgressCallback) -> list[RankingGroup]:
        """Return the groups of the training, validation and test impressions."""
        holdout = self.split.test_holdout
        test_groups = iterate_impression_groups(self._scorer, holdout)
        return [
            *self._training_groups,
            *self.validation_groups,
            *collect_groups(test_groups, len(holdout.queries), report_progress),
        ]

    def build_catalog_folds(self, feature_names: list[str]) -> list[Fold]:
        """Return the training data of the catalog ranker. It includes the test holdout, so it is for the refit."""
        replays = (
            (self._scorer_without_events, self._training_holdout),
            (self._scorer, self.split.validation_holdout),
            (self._scorer, self.split.test_holdout),
        )
        impression_count = sum(len(holdout.queries) for _, holdout in replays)
        stride = 1 + 2 * impression_count // self._settings.examples
        groups = [
            group
            for scorer, holdout in replays
            for group in iterate_catalog_groups(scorer, holdout, feature_names, stride)
        ]
        return _split_folds(groups, self._settings)
