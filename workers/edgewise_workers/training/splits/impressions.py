"""Splits impressions by time: training, then validation, then test."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from edgewise.data import Activity, Dataset, FloatArray, Impressions
from edgewise.evaluation.impressions import (
    build_diversity_embedding,
    compute_impression_metrics,
    extract_activity,
    score_impressions_live,
)
from edgewise.evaluation.metrics import summarize_metrics
from edgewise.models.popular.scorer import PopularityScorer
from edgewise.scoring.scorer import Scorer, UserQuery
from edgewise_workers.training.protocol import FitResult
from edgewise_workers.training.timeline import Timeline

_HOLDOUT_FRACTION = 0.2
#: More impressions would slow training for little gain in precision.
_MAX_VALIDATION_IMPRESSION_COUNT = 2500
_MAX_TEST_IMPRESSION_COUNT = 5000
#: With fewer impressions in any partition, the validation metric is mostly noise.
_MIN_IMPRESSION_COUNT = 20


@dataclass(frozen=True, eq=False)
class ImpressionHoldout:
    """Held-out impressions, with the information that serving would have had at the time of each.

    Attributes:
        queries: For each impression, its user's strictly earlier events.
        activity: The activity from the end of the training data to the last impression. A scorer receives
            only the part that precedes the impression being scored.
    """

    queries: list[UserQuery]
    impressions: Impressions
    activity: Activity

    @classmethod
    def from_timeline(
        cls, timeline: Timeline, impressions: Impressions, start_time: float = -np.inf
    ) -> ImpressionHoldout:
        """Build the queries for `impressions`, and collect the activity from `start_time` on."""
        events = timeline.dataset.interactions
        history_starts, history_ends = timeline.locate_histories(impressions)
        queries = [
            UserQuery(
                events.item_indices[start:end],
                weights=events.weights[start:end],
                times=events.times[start:end],
                timestamp=timestamp,
            )
            for start, end, timestamp in zip(
                history_starts, history_ends, impressions.times.tolist(), strict=True
            )
        ]
        end_time = impressions.times.max(initial=start_time)
        return cls(queries, impressions, extract_activity(timeline.dataset, start_time, end_time))

    def compute_scores(self, scorer: Scorer) -> FloatArray:
        """Score each entry of `impressions.item_indices`."""
        return score_impressions_live(scorer, self.queries, self.impressions, self.activity)

    def compute_metrics(self, scorer: Scorer, embedding: csr_array | None = None) -> dict[str, float]:
        """Return the means of `compute_impression_metrics`, with their confidence half-widths."""
        scores = self.compute_scores(scorer)
        return summarize_metrics(compute_impression_metrics(scores, self.impressions, embedding))


@dataclass(frozen=True, eq=False)
class ImpressionSplit:
    """A temporal `DataSplit` of impressions."""

    train: Dataset
    validation_holdout: ImpressionHoldout
    test_holdout: ImpressionHoldout

    @cached_property
    def _diversity_embedding(self) -> csr_array | None:
        if not self.train.documents:
            return None
        return build_diversity_embedding(self.train.documents, self.train.language)

    def evaluate_validation(self, fit_result: FitResult[Any]) -> float:
        """Return the mean AUC on the validation holdout."""
        return self.validation_holdout.compute_metrics(fit_result.scorer)["auc"]

    def evaluate_test(self, fit_result: FitResult[Any]) -> dict[str, float]:
        """Return the ranking and diversity metrics on the test holdout."""
        return self.test_holdout.compute_metrics(fit_result.scorer, self._diversity_embedding)

    def evaluate_baseline(self) -> dict[str, float]:
        """Return the test metrics of the popularity baseline."""
        scorer = PopularityScorer(self.train.popularity)
        return self.test_holdout.compute_metrics(scorer, self._diversity_embedding)


def split_impressions(dataset: Dataset, seed: int) -> ImpressionSplit | None:
    """Hold out the latest impressions, or return None if any partition would be too small."""
    rng = np.random.default_rng(seed)
    timeline = Timeline(dataset)
    impressions = timeline.build_training_impressions(rng)
    if not len(impressions):
        return None
    cutoff_time = impressions.times[int(len(impressions) * (1 - _HOLDOUT_FRACTION))]
    held_out_indices = np.flatnonzero(impressions.times >= cutoff_time)
    validation_count = len(held_out_indices) // 2
    if min(validation_count, len(impressions) - len(held_out_indices)) < _MIN_IMPRESSION_COUNT:
        return None

    def sample_holdout(indices: np.ndarray, max_count: int) -> ImpressionHoldout:
        is_sampled = np.isin(np.arange(len(impressions)), rng.permutation(indices)[:max_count])
        return ImpressionHoldout.from_timeline(timeline, impressions.select(is_sampled), cutoff_time)

    train = replace(
        dataset,
        interactions=dataset.interactions.select(timeline.event_times < cutoff_time),
        impressions=dataset.impressions.select(dataset.impressions.times < cutoff_time),
    )
    # The test impressions come last, so that validation replays activity without seeing their clicks.
    validation_holdout = sample_holdout(held_out_indices[:validation_count], _MAX_VALIDATION_IMPRESSION_COUNT)
    test_holdout = sample_holdout(held_out_indices[validation_count:], _MAX_TEST_IMPRESSION_COUNT)
    return ImpressionSplit(train, validation_holdout, test_holdout)
