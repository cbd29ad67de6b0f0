"""A time-ordered view of a log: its training impressions, and the state of the log before a timestamp."""

from functools import cached_property

import numpy as np

from edgewise.data import Dataset, FloatArray, Impressions, IndexArray, TimestampArray
from edgewise.data.influence import MAX_REPEATS, count_earlier_duplicates

#: Training uses logged impressions if there are this many, or at least one per this many interactions.
_MIN_IMPRESSION_COUNT = 500
_EVENTS_PER_IMPRESSION = 50
#: A synthetic impression has this many negatives, drawn from the items in a window of this many clicks.
_NEGATIVE_COUNT = 12
_WINDOW_CLICK_COUNT = 2000
#: The pseudo-count that smooths an item's click-through lift.
_PRIOR_CLICK_COUNT = 2
#: The time constant of the exponential decay of an item's freshness.
_FRESHNESS_SECONDS = 12 * 3600


class Timeline:
    """Orders a dataset's interactions and impressions on one time axis."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset

    @cached_property
    def event_times(self) -> TimestampArray:
        """The timestamp of each interaction.

        Untimed interactions get synthetic timestamps before all others, ordered by their relative position
        among their user's untimed interactions.
        """
        events = self.dataset.interactions
        is_untimed = np.isnan(events.times)
        known_times = np.r_[events.times[~is_untimed], self.dataset.impressions.times]
        user_indices = events.user_indices[is_untimed]
        positions = np.arange(len(user_indices)) - np.searchsorted(user_indices, user_indices)
        relative_positions = (positions + 0.5) / np.bincount(user_indices)[user_indices]
        timestamps = events.times.copy()
        timestamps[is_untimed] = (known_times.min() if len(known_times) else 0) - 2 + relative_positions
        return timestamps

    def build_training_impressions(self, rng: np.random.Generator) -> Impressions:
        """Return the impressions with a clicked and an unclicked item; if too few, one synthetic one per click."""
        impressions = self.dataset.impressions
        click_counts = impressions.click_counts
        usable_impressions = impressions.select((click_counts > 0) & (click_counts < impressions.sizes))
        min_count = min(_MIN_IMPRESSION_COUNT, len(self.dataset.interactions) / _EVENTS_PER_IMPRESSION)
        return (
            usable_impressions if len(usable_impressions) >= min_count else self._synthesize_impressions(rng)
        )

    def _synthesize_impressions(self, rng: np.random.Generator) -> Impressions:
        """Draw negatives from items clicked at about the same time, so that item age does not reveal the click."""
        events = self.dataset.interactions
        item_count = len(self.dataset.items)
        if item_count < 2:
            return Impressions()
        order = np.lexsort((rng.random(len(events)), self.event_times))
        window_count = max(1, len(order) // _WINDOW_CLICK_COUNT)
        blocks = []
        for clicked_items in np.array_split(events.item_indices[order], window_count):
            window_items = np.unique(clicked_items)
            if len(window_items) <= _NEGATIVE_COUNT:
                window_items = np.arange(item_count, dtype=np.int32)
            # A nonzero cyclic shift never selects the clicked item itself.
            shifts = rng.integers(1, len(window_items), (len(clicked_items), _NEGATIVE_COUNT))
            positions = (np.searchsorted(window_items, clicked_items)[:, None] + shifts) % len(window_items)
            blocks.append(np.c_[clicked_items, window_items[positions]])
        item_indices = np.concatenate(blocks).astype(np.int32).ravel()
        impression_size = 1 + _NEGATIVE_COUNT
        offsets = np.arange(len(order) + 1) * impression_size
        is_clicked = np.arange(len(item_indices)) % impression_size == 0
        return Impressions(
            events.user_indices[order], self.event_times[order], offsets, item_indices, is_clicked
        )

    def locate_histories(self, impressions: Impressions) -> tuple[np.ndarray, np.ndarray]:
        """Return for each impression the start and end index of its user's strictly earlier interactions."""
        user_indices = self.dataset.interactions.user_indices.astype(np.int64)
        event_count = len(user_indices)
        timestamps, time_ranks = np.unique(np.r_[self.event_times, impressions.times], return_inverse=True)
        # Interactions are sorted by user, then time, and these keys have the same order.
        event_keys = user_indices * len(timestamps) + time_ranks[:event_count]
        user_keys = impressions.user_indices * np.int64(len(timestamps))
        return np.searchsorted(event_keys, user_keys), np.searchsorted(
            event_keys, user_keys + time_ranks[event_count:]
        )

    def compute_item_statistics(self, timestamp: float) -> FloatArray:
        """Compute each item's statistics from the log strictly before `timestamp`.

        Returns:
            `(item_count, 4)`: whether the item has appeared, its freshness, its log user count, and its log
            click-through lift. All are zero for an item that has not appeared, as for one added after training.
        """
        item_count = len(self.dataset.items)
        events = self.dataset.interactions.select(self.event_times < timestamp)
        impressions = self.dataset.impressions.select(self.dataset.impressions.times < timestamp)
        impression_indices = impressions.group_indices

        seen_items: IndexArray = np.r_[events.item_indices, impressions.item_indices]
        seen_times = np.r_[np.nan_to_num(events.times, nan=-np.inf), impressions.times[impression_indices]]
        first_times = np.full(item_count, np.inf)
        np.minimum.at(first_times, seen_items, seen_times)
        has_time = np.isfinite(first_times)
        freshness = np.zeros(item_count)
        freshness[has_time] = np.exp(
            (first_times[has_time] - seen_times.max(initial=-np.inf)) / _FRESHNESS_SECONDS
        )

        base_rates = impressions.click_counts[impression_indices] / impressions.sizes[impression_indices]
        repeat_counts = count_earlier_duplicates(
            impressions.item_indices, impressions.user_indices[impression_indices]
        )
        is_counted = repeat_counts < MAX_REPEATS
        click_counts = np.bincount(impressions.item_indices, impressions.clicked * is_counted, item_count)
        expected_counts = np.bincount(impressions.item_indices, base_rates * is_counted, item_count)
        log_lift = np.log((click_counts + _PRIOR_CLICK_COUNT) / (expected_counts + _PRIOR_CLICK_COUNT))

        log_user_counts = np.log1p(np.bincount(events.limit_repeats(1).item_indices, minlength=item_count))
        return np.stack([first_times < np.inf, freshness, log_user_counts, log_lift], 1).astype(np.float32)
