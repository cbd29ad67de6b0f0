"""Draws training samples: a click, negatives from the same impression, and only data from before the click."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edgewise.data import Dataset, FloatArray, build_binary_matrix
from edgewise.data.transitions import count_entity_transitions, count_item_transitions
from edgewise.models.news.articles import ArticleBatch
from edgewise.models.news.linear_features import RankingBatch
from edgewise.models.news.neighbors import NeighborTable
from edgewise_workers.trainers.news.settings import NewsSettings
from edgewise_workers.training.timeline import Timeline

#: On a small log the batch size shrinks, down to `_MIN_BATCH_SIZE`, so that an epoch has about this many steps.
_TARGET_STEP_COUNT = 40
_MIN_BATCH_SIZE = 16


@dataclass(frozen=True, eq=False)
class LogSnapshot:
    """The aggregates of the log before some timestamp.

    Attributes:
        item_statistics: The result of `Timeline.compute_item_statistics`.
        predecessors: The news graph, or None if the model does not use it.
        entity_neighbors: The entity graph, in which index 0 is padding, or None if the model does not use it.
    """

    item_statistics: FloatArray
    predecessors: NeighborTable | None
    entity_neighbors: NeighborTable | None


class ClickSampler:
    """Splits the log into periods, and pairs each sample with the snapshot at the start of its period.

    A sample's own click and transition therefore never leak into its inputs, and its aggregates are about
    as stale as those of a served model.

    Attributes:
        batch_size: The maximum number of samples in a batch.
        final_snapshot: The snapshot of the whole log.
    """

    def __init__(self, dataset: Dataset, articles: ArticleBatch, settings: NewsSettings) -> None:
        self._dataset = dataset
        self._settings = settings
        self._rng = np.random.default_rng(settings.seed)
        self._timeline = Timeline(dataset)
        item_indices, positions = np.nonzero(articles.mentioned_entities)
        self._item_entities = build_binary_matrix(
            item_indices.astype(np.int32),
            articles.mentioned_entities[item_indices, positions],
            (len(dataset.items), len(articles.entity_embeddings)),
        )

        impressions = self._timeline.build_training_impressions(self._rng)
        impression_indices = impressions.group_indices
        self._clicked_items = impressions.item_indices[impressions.clicked]
        self._click_impressions = impression_indices[impressions.clicked]
        self._negative_items = impressions.item_indices[~impressions.clicked]
        self._negative_offsets = np.searchsorted(
            impression_indices[~impressions.clicked], np.arange(len(impressions) + 1)
        )
        self._history_starts, self._history_ends = self._timeline.locate_histories(impressions)

        impressions_per_period = max(1, math.ceil(len(impressions) / settings.periods))
        period_starts = np.unique(impressions.times[::impressions_per_period])
        click_times = impressions.times[self._click_impressions]
        self._click_periods = np.searchsorted(period_starts, click_times, side="right") - 1
        self._snapshots = [self._build_snapshot(timestamp) for timestamp in period_starts]
        self.batch_size = min(settings.batch, max(_MIN_BATCH_SIZE, len(self) // _TARGET_STEP_COUNT))
        self.final_snapshot = self._build_snapshot(np.inf)

    def __len__(self) -> int:
        return len(self._clicked_items)

    def sample_epoch(self, max_sample_count: int) -> Iterator[tuple[RankingBatch, LogSnapshot]]:
        """Yield shuffled batches, each from one period, with its snapshot. Candidate 0 is the clicked item."""
        sample_indices = self._rng.permutation(len(self))[:max_sample_count]
        batches = []
        for period, snapshot in enumerate(self._snapshots):
            period_samples = sample_indices[self._click_periods[sample_indices] == period]
            if len(period_samples):
                batch_count = math.ceil(len(period_samples) / self.batch_size)
                batches += [(batch, snapshot) for batch in np.array_split(period_samples, batch_count)]
        for batch_index in self._rng.permutation(len(batches)):
            batch_samples, snapshot = batches[batch_index]
            yield self._build_batch(batch_samples), snapshot

    def _build_snapshot(self, timestamp: float) -> LogSnapshot:
        predecessors = None
        entity_neighbors = None
        item_neighbor_count, entity_neighbor_count = self._settings.neighbor_counts
        if item_neighbor_count or entity_neighbor_count:
            events = self._dataset.interactions.select(self._timeline.event_times < timestamp)
            item_transitions = count_item_transitions(
                events.user_indices, events.item_indices, events.times, len(self._dataset.items)
            )
            if item_neighbor_count:
                predecessors = NeighborTable.from_weights(item_transitions.T, item_neighbor_count)
            if entity_neighbor_count and self._item_entities.nnz:
                entity_transitions = count_entity_transitions(item_transitions, self._item_entities)
                entity_neighbors = NeighborTable.from_weights(
                    entity_transitions + entity_transitions.T, entity_neighbor_count
                )
        return LogSnapshot(self._timeline.compute_item_statistics(timestamp), predecessors, entity_neighbors)

    def _build_batch(self, sample_indices: np.ndarray) -> RankingBatch:
        impression_indices = self._click_impressions[sample_indices]
        history_starts = self._history_starts[impression_indices, None]
        history_ends = self._history_ends[impression_indices, None]
        history_length = np.clip((history_ends - history_starts).max(), 1, self._settings.history)
        event_indices = history_ends - 1 - np.arange(history_length)
        history_mask = event_indices >= history_starts
        history_indices = np.zeros(history_mask.shape, np.int32)
        history_indices[history_mask] = self._dataset.interactions.item_indices[event_indices[history_mask]]
        candidate_indices = np.c_[
            self._clicked_items[sample_indices], self._sample_negatives(impression_indices)
        ]
        return RankingBatch(history_indices, history_mask, candidate_indices)

    def _sample_negatives(self, impression_indices: np.ndarray) -> np.ndarray:
        """Return `(impression_count, settings.negatives)` unclicked items.

        Systematic sampling from a random offset repeats an item only if all items are drawn.
        """
        starts = self._negative_offsets[impression_indices, None]
        sizes = self._negative_offsets[impression_indices + 1, None] - starts
        negative_count = self._settings.negatives
        positions = (self._rng.integers(sizes) + np.arange(negative_count) * sizes // negative_count) % sizes
        return self._negative_items[starts + positions]
