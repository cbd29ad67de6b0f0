"""Compares a new version with a live one on data that neither was trained on."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from pydantic import ValidationError

from edgewise.data import (
    Activity,
    BoolArray,
    Dataset,
    FloatArray,
    Impressions,
    IndexArray,
    build_binary_matrix,
)
from edgewise.errors import Conflict, Diverged, Unsuited
from edgewise.evaluation.full_ranking import Holdout, rank_holdout
from edgewise.evaluation.impressions import compute_impression_metrics
from edgewise.evaluation.metrics import compute_confidence_interval, get_primary_metric_name
from edgewise.models.artifact import ModelArtifact
from edgewise.models.popular.scorer import PopularityScorer
from edgewise.scoring.batch import BatchScorer
from edgewise.scoring.scorer import ActivityScorer, UserQuery, score_with_fallback
from edgewise.storage.registry.model_version import ModelVersion
from edgewise_workers.job_plan import get_requested_settings
from edgewise_workers.training.procedure import TrainingResult
from edgewise_workers.training.protocol import ModelSettings, ModelSpec
from edgewise_workers.training.splits.edges import EdgeSplit
from edgewise_workers.training.splits.impressions import ImpressionSplit

logger = logging.getLogger(__name__)

#: The number of users or impressions in a comparison on new events.
_MIN_QUERY_COUNT = 30
_MAX_QUERY_COUNT = 2000
#: The relative regression that is tolerated. The new version is evaluated before its refit, so on less data.
_RELATIVE_TOLERANCE = {"ndcg": 0.15, "mrr": 0.15, "auc": 0.02}
_METRIC_LABELS = {"ndcg": "NDCG@10", "mrr": "MRR", "auc": "AUC"}

type ArtifactLoader = Callable[[ModelVersion], ModelArtifact]
#: The metric of each query, for the new and for the live version.
type PairedValues = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class _ReindexedScorer(ActivityScorer):
    """Adapts a live artifact to the item indices of a newer dataset.

    Attributes:
        artifact_indices: For each item of the dataset, its index in `artifact`, or -1.
        trained_until: The time in seconds up to which `artifact` already includes the activity.
    """

    artifact: ModelArtifact
    artifact_indices: IndexArray
    trained_until: float

    def with_activity(self, activity: Activity) -> Self:
        indices = self.artifact_indices[activity.item_indices]
        is_new = (indices >= 0) & (activity.times > self.trained_until)
        new_activity = Activity(indices[is_new], activity.times[is_new], activity.kinds[is_new])
        scorer = self.artifact.scorer.with_activity(new_activity)
        if scorer is self.artifact.scorer:
            return self
        return replace(self, artifact=replace(self.artifact, scorer=scorer))

    def score(self, queries: Sequence[UserQuery], candidate_indices: IndexArray | None = None) -> FloatArray:
        scores_all_items = candidate_indices is None
        indices = self.artifact_indices if scores_all_items else self.artifact_indices[candidate_indices]
        is_known = indices >= 0
        known_indices = indices[is_known]
        artifact_scores = score_with_fallback(
            self.artifact.scorer,
            self.artifact.popularity,
            [self._reindex_query(query) for query in queries],
            None if scores_all_items else known_indices,
        )[0]
        # Items that the artifact does not have rank last.
        scores = np.full((len(queries), len(indices)), artifact_scores.min(initial=0) - 1, np.float32)
        scores[:, is_known] = artifact_scores[:, known_indices] if scores_all_items else artifact_scores
        return scores

    def _reindex_query(self, query: UserQuery) -> UserQuery:
        history = self.artifact_indices[query.history]
        disliked = self.artifact_indices[query.disliked]
        is_known = history >= 0
        weights = None if query.weights is None else query.weights[is_known]
        times = None if query.times is None else query.times[is_known]
        return UserQuery(history[is_known], None, weights, times, disliked[disliked >= 0], query.timestamp)


@dataclass(frozen=True)
class PairedComparison:
    """The primary metric of a new and a live version, and the 95% confidence half-width of their difference."""

    new_value: float
    live_value: float
    half_width: float

    @property
    def is_significant(self) -> bool:
        """Whether the confidence interval of the difference excludes 0."""
        return abs(self.new_value - self.live_value) > self.half_width

    def is_regression(self, metric_name: str) -> bool:
        """Return whether the new version is worse by more than both the half-width and the tolerance."""
        min_tolerated_value = self.live_value * (1 - _RELATIVE_TOLERANCE[metric_name])
        return self.new_value + self.half_width < self.live_value and self.new_value < min_tolerated_value


def find_regression(
    dataset: Dataset,
    spec: ModelSpec,
    settings: ModelSettings,
    training: TrainingResult,
    live_version: ModelVersion,
    load_artifact: ArtifactLoader,
) -> str | None:
    """Decide whether a new version must be held instead of made live.

    The live weights were refitted on all data of their time, so they are scored only on later events, if there
    are enough. The live version's settings are also compared, on the new version's split.

    Args:
        dataset: The data that the new version was trained on.
        spec: The model of both versions.
        settings: The settings that the new version was requested with.
        training: The new version.
        live_version: The version that it would replace.
        load_artifact: Loads a stored version's weights.

    Returns:
        The rejection reason, or None.
    """
    metric_name = get_primary_metric_name(training.metrics)
    if metric_name is None or isinstance(training.validation_fit.scorer, PopularityScorer):
        return None
    label = _METRIC_LABELS[metric_name]
    half_width_key = f"{metric_name}_margin"
    new_value = training.metrics[metric_name]
    try:
        comparison = compare_on_new_events(dataset, training, live_version, load_artifact)
    except Conflict:
        # This release cannot read the live weights, and only a new version repairs that.
        return None
    if comparison and comparison.is_regression(metric_name):
        return (
            f"on events since version {live_version.version} was trained, its {label} is "
            f"{comparison.new_value:.3f} and that version's {comparison.live_value:.3f}"
        )

    # Passing on new events is not sufficient: stale weights can lose even to a badly configured version.
    if reference_metrics := _evaluate_live_settings(spec, settings, training, live_version):
        reference_value = reference_metrics[metric_name]
        half_width = max(
            training.metrics.get(half_width_key, 0.0), reference_metrics.get(half_width_key, 0.0)
        )
        if not PairedComparison(new_value, reference_value, half_width).is_regression(metric_name):
            return None
        return (
            f"its held-out {label} is {new_value:.3f}, and version {live_version.version}'s settings score "
            f"{reference_value:.3f} on the same split"
        )

    if comparison or live_version.task_type != training.task_type:
        return None
    # Without a direct comparison, the lift over popularity must not be below both 0 and the live version's.
    baseline_value = training.baseline_metrics[metric_name]
    half_width = training.metrics.get(half_width_key, _RELATIVE_TOLERANCE[metric_name] * baseline_value)
    if new_value - baseline_value + half_width < min(0.0, live_version.compute_lift()):
        return f"its held-out {label} is {new_value:.3f}, and popularity's {baseline_value:.3f}"
    return None


def _evaluate_live_settings(
    spec: ModelSpec, settings: ModelSettings, training: TrainingResult, live_version: ModelVersion
) -> Mapping[str, float] | None:
    """Return the test metrics of the live version's settings on the new split.

    The result is None if that fit fails, or would only repeat the new version's.
    """
    # Popularity is deterministic, so equal baselines under one seed identify the split: no fit is needed.
    has_same_seed = live_version.settings.get("seed") == settings.seed
    if has_same_seed and live_version.baseline_metrics == training.baseline_metrics:
        return live_version.metrics
    assert training.split and training.fit_on_split
    try:
        if spec.settings.model_validate(get_requested_settings(spec, live_version)) == settings:
            return None
        fit_result = training.fit_on_split(spec.settings.model_validate(live_version.settings))
        return training.split.evaluate_test(fit_result)
    except (ValidationError, Unsuited, Diverged) as error:
        logger.warning(
            "The settings of %s version %d could not be evaluated: %s",
            live_version.name,
            live_version.version,
            error,
        )
        return None


def compare_on_new_events(
    dataset: Dataset, training: TrainingResult, live_version: ModelVersion, load_artifact: ArtifactLoader
) -> PairedComparison | None:
    """Score a new and a live version on the held-out events that arrived after the live one was trained.

    Args:
        dataset: The data that the new version was trained on.
        training: The new version.
        live_version: A live version of any model.
        load_artifact: Loads a stored version's weights.

    Returns:
        The comparison, or None if the versions' task types differ or there are too few such events.

    Raises:
        Conflict: This release cannot read the live weights.
    """
    if live_version.task_type != training.task_type:
        return None
    load_live_scorer = partial(_load_reindexed_scorer, dataset, live_version, load_artifact)
    match training.split:
        case EdgeSplit() as split if split.edge_kind == "interactions":
            values = _score_new_interactions(dataset, training, split, live_version, load_live_scorer)
        case ImpressionSplit() as split:
            values = _score_new_impressions(dataset, training, split, live_version, load_live_scorer)
        case _:
            values = None
    if values is None:
        return None
    new_values, live_values = values
    return PairedComparison(
        compute_confidence_interval(new_values).mean,
        compute_confidence_interval(live_values).mean,
        compute_confidence_interval(new_values - live_values).half_width,
    )


def _load_reindexed_scorer(
    dataset: Dataset, version: ModelVersion, load_artifact: ArtifactLoader
) -> _ReindexedScorer:
    artifact = load_artifact(version)
    indices = np.array(
        [artifact.items.index_by_id.get(item_id, -1) for item_id in dataset.items.ids], np.int32
    )
    return _ReindexedScorer(artifact, indices, (version.newest_event_time or 0) / 1e6)


def _score_new_interactions(
    dataset: Dataset,
    training: TrainingResult,
    split: EdgeSplit,
    live_version: ModelVersion,
    load_live_scorer: Callable[[], _ReindexedScorer],
) -> PairedValues | None:
    """Return each user's NDCG on the test pairs that the live version was not trained on."""
    interactions = dataset.interactions
    if interactions.sequence_numbers is None:
        return None
    earlier = interactions.select(interactions.sequence_numbers <= live_version.sequence_number)
    earlier_pairs = build_binary_matrix(earlier.user_indices, earlier.item_indices, dataset.user_items.shape)
    holdout = Holdout.from_relevance(split.test_holdout.relevant > earlier_pairs, _MAX_QUERY_COUNT)
    if len(holdout.query_indices) < _MIN_QUERY_COUNT:
        return None
    live_scorer = load_live_scorer()
    # Learned user vectors are not part of the weights, which would score too low without them.
    if live_scorer.artifact.uses_stored_user_vectors:
        return None
    fit_result = training.validation_fit
    new_batch_scorer = BatchScorer(fit_result.scorer, split.train, "interactions", fit_result.user_vectors)
    live_batch_scorer = replace(new_batch_scorer, scorer=live_scorer, user_vectors=None)
    return (
        rank_holdout(new_batch_scorer, holdout).per_query_metrics["ndcg"],
        rank_holdout(live_batch_scorer, holdout).per_query_metrics["ndcg"],
    )


def _find_new_impressions(
    dataset: Dataset, impressions: Impressions, live_version: ModelVersion
) -> BoolArray:
    """Return the mask of the `impressions` that are later than the live version's training data and not in it."""
    if live_version.newest_event_time is None:
        return np.zeros(len(impressions), bool)
    trained_until = live_version.newest_event_time / 1e6
    is_new = impressions.times > trained_until
    events = dataset.interactions
    if events.sequence_numbers is not None:
        # The live version was also trained on the clicks that were dated in the future at that time.
        is_trained = (events.times > trained_until) & (
            events.sequence_numbers <= live_version.sequence_number
        )
        is_new &= ~np.isin(impressions.times, events.times[is_trained])
    return is_new


def _score_new_impressions(
    dataset: Dataset,
    training: TrainingResult,
    split: ImpressionSplit,
    live_version: ModelVersion,
    load_live_scorer: Callable[[], _ReindexedScorer],
) -> PairedValues | None:
    """Return the AUC of each test impression that is newer than the live version's training data."""
    holdout = split.test_holdout
    is_new = _find_new_impressions(dataset, holdout.impressions, live_version)
    if is_new.sum() < _MIN_QUERY_COUNT:
        return None
    new_values, live_values = (
        compute_impression_metrics(holdout.compute_scores(scorer), holdout.impressions)["auc"][is_new]
        for scorer in (training.validation_fit.scorer, load_live_scorer())
    )
    return new_values, live_values
