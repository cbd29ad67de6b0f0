"""Exponentially decayed counts of each item's interactions and impressions, at several half-lives.

A count is stored as the logarithm of the sum of `exp(decay_rate * timestamp)`. Records can therefore be merged in
any order, and decay is applied only when a count is read.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edgewise.data import Activity, BoolArray, IndexArray, create_empty_indices, find_unique_indices
from edgewise.models.blend.arrays import isin_sorted, select_top_items

#: In seconds, by the suffix of the feature names.
HALF_LIVES = {"15m": 900, "1h": 3600, "4h": 4 * 3600, "1d": 86_400, "1w": 7 * 86_400}
#: The timestamps that are kept per item, in the order of `ActivitySnapshot.milestone_times`.
MILESTONES = ("first_activity", "first_impression", "last_interaction", "last_impression", "publication")

_DECAY_RATES = np.log(2) / np.array(list(HALF_LIVES.values()))
#: Replaces minus infinity, because weights must be finite.
_NEVER = -1e18

# A state vector has the log counts of interactions, then those of impressions, then the milestones. Milestones are
# merged by maximum, so the two "first" timestamps are negated.
_COUNT_WIDTH = 2 * len(HALF_LIVES)
_STATE_WIDTH = _COUNT_WIDTH + len(MILESTONES)
_NEGATED_FIRST_ACTIVITY, _, _LAST_INTERACTION, _LAST_IMPRESSION, _PUBLICATION = range(
    _COUNT_WIDTH, _STATE_WIDTH
)
_MILESTONE_SIGNS = np.array([[-1], [-1], [1], [1], [1]])

_TREND_HALF_LIFE_INDEX = list(HALF_LIVES).index("4h")
_TRENDING_ITEM_COUNT = 2000
#: Up to this many updated items are kept in a separate table, so that an update does not copy all items.
_MAX_PENDING_ITEMS = 512
#: The number of records that are expanded to state vectors at a time. A long log would take gigabytes at once.
_MAX_RECORDS_PER_BATCH = 2**18


def _create_empty_states(count: int = 1) -> np.ndarray:
    return np.full((count, _STATE_WIDTH), _NEVER)


def _reduce_states(states: np.ndarray, group_starts: np.ndarray) -> np.ndarray:
    log_counts = np.logaddexp.reduceat(states[:, :_COUNT_WIDTH], group_starts)
    milestones = np.maximum.reduceat(states[:, _COUNT_WIDTH:], group_starts)
    return np.hstack([log_counts, milestones])


def _merge_states(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    merged = np.maximum(left, right)
    np.logaddexp(left[:, :_COUNT_WIDTH], right[:, :_COUNT_WIDTH], out=merged[:, :_COUNT_WIDTH])
    return merged


def _compute_trend_scores(states: np.ndarray) -> np.ndarray:
    """Combine recent interactions, impressions and publication. The resulting order does not change over time."""
    interactions = states[:, _TREND_HALF_LIFE_INDEX] + 2
    impressions = states[:, len(HALF_LIVES) + _TREND_HALF_LIFE_INDEX]
    publication = states[:, _PUBLICATION] * _DECAY_RATES[_TREND_HALF_LIFE_INDEX] + 1
    return np.logaddexp(np.logaddexp(interactions, impressions), publication)


@dataclass(frozen=True, eq=False)
class DecayedCounts:
    """The state vectors of the items that have activity. Adding two tables merges them.

    Attributes:
        item_indices: The sorted items.
        states: One state vector for each of them.
    """

    item_indices: IndexArray = field(default_factory=create_empty_indices)
    states: np.ndarray = field(default_factory=lambda: _create_empty_states(0))

    @classmethod
    def from_activity(cls, activity: Activity) -> DecayedCounts:
        """Aggregate the records of `activity` that have a timestamp."""
        if len(activity) > _MAX_RECORDS_PER_BATCH:
            middle = len(activity) // 2
            first_half = cls.from_activity(activity.select(slice(middle)))
            return first_half + cls.from_activity(activity.select(slice(middle, None)))
        order = np.argsort(activity.item_indices, kind="stable")
        order = order[np.isfinite(activity.times[order])]
        if not len(order):
            return cls()
        item_indices = activity.item_indices[order]
        times = activity.times[order]
        kinds = activity.kinds[order]
        interaction_times = np.where(kinds == Activity.INTERACTED, times, _NEVER)
        impression_times = np.where(kinds == Activity.SHOWN, times, _NEVER)
        states = np.column_stack(
            [
                interaction_times[:, None] * _DECAY_RATES,
                impression_times[:, None] * _DECAY_RATES,
                np.where(kinds != Activity.PUBLISHED, -times, _NEVER),
                np.where(kinds == Activity.SHOWN, -times, _NEVER),
                interaction_times,
                impression_times,
                np.where(kinds == Activity.PUBLISHED, times, _NEVER),
            ]
        )
        group_starts = np.flatnonzero(np.diff(item_indices, prepend=-1))
        return cls(item_indices[group_starts], _reduce_states(states, group_starts))

    def __getitem__(self, item_indices: IndexArray) -> np.ndarray:
        states = _create_empty_states(len(item_indices))
        is_present = isin_sorted(item_indices, self.item_indices)
        states[is_present] = self.states[self.item_indices.searchsorted(item_indices[is_present])]
        return states

    def __add__(self, other: DecayedCounts) -> DecayedCounts:
        item_indices = find_unique_indices(np.concatenate([self.item_indices, other.item_indices]))
        states = self[item_indices]
        positions = item_indices.searchsorted(other.item_indices)
        states[positions] = _merge_states(states[positions], other.states)
        return DecayedCounts(item_indices, states)

    @cached_property
    def trending_items(self) -> IndexArray:
        """The items with the most recent activity, in descending order."""
        return select_top_items(self.item_indices, _compute_trend_scores(self.states), _TRENDING_ITEM_COUNT)


class ActivitySnapshot(NamedTuple):
    """The activity of some items at one time.

    Attributes:
        counts: The `(2, half_life_count, item_count)` decayed counts of interactions and of impressions.
        total_counts: The `(2, half_life_count, 1)` sums over all items of the catalog.
        milestone_times: The `(milestone_count, item_count)` timestamps, valid where `has_milestone` is true.
        has_milestone: The `(milestone_count, item_count)` mask of the milestones that have occurred.
    """

    counts: np.ndarray
    total_counts: np.ndarray
    milestone_times: np.ndarray
    has_milestone: BoolArray


@dataclass(frozen=True, eq=False)
class ActivityStatistics:
    """The decayed counts of all items. An item's state is the merge of its states in both tables.

    Attributes:
        compacted: The large table, which is rarely copied.
        pending: The small table, which receives new activity.
        total_state: One state vector for all items together.
    """

    compacted: DecayedCounts = field(default_factory=DecayedCounts)
    pending: DecayedCounts = field(default_factory=DecayedCounts)
    total_state: np.ndarray = field(default_factory=_create_empty_states)

    def with_activity(self, activity: Activity) -> ActivityStatistics:
        """Return statistics that include `activity`."""
        counts = DecayedCounts.from_activity(activity)
        if not len(counts.item_indices):
            return self
        pending = self.pending + counts
        total_state = _merge_states(self.total_state, _reduce_states(counts.states, np.zeros(1, int)))
        if len(pending.item_indices) > _MAX_PENDING_ITEMS:
            return ActivityStatistics(self.compacted + pending, DecayedCounts(), total_state)
        return ActivityStatistics(self.compacted, pending, total_state)

    @property
    def latest_time(self) -> float:
        """The time of the last interaction or impression, else of the last publication, else 0."""
        state = self.total_state[0]
        times = max(state[_LAST_INTERACTION], state[_LAST_IMPRESSION]), state[_PUBLICATION]
        return next((float(time) for time in times if time > _NEVER), 0.0)

    @cached_property
    def trending_items(self) -> IndexArray:
        """The items with the most recent activity, in descending order."""
        indices = find_unique_indices(
            np.concatenate([self.compacted.trending_items, self.pending.item_indices])
        )
        return select_top_items(
            indices, _compute_trend_scores(self._get_states(indices)), _TRENDING_ITEM_COUNT
        )

    def has_activity(self, item_indices: IndexArray) -> BoolArray:
        """Return whether each item has an impression or an interaction."""
        return self._get_states(item_indices)[:, _NEGATED_FIRST_ACTIVITY] > _NEVER

    def take_snapshot(self, item_indices: IndexArray, timestamp: float) -> ActivitySnapshot:
        """Decay the counts to `timestamp`, or to an item's last activity if that is later."""
        states = np.concatenate([self._get_states(item_indices), self.total_state])
        last_times = states[:, _LAST_INTERACTION : _LAST_IMPRESSION + 1].max(axis=1)
        log_counts = states[:, :_COUNT_WIDTH].T.reshape(2, len(HALF_LIVES), len(states))
        counts = np.exp(log_counts - _DECAY_RATES[:, None] * np.maximum(last_times, timestamp))
        milestone_times = states[:-1, _COUNT_WIDTH:].T * _MILESTONE_SIGNS
        has_milestone = np.abs(milestone_times) < -_NEVER
        return ActivitySnapshot(counts[..., :-1], counts[..., -1:], milestone_times, has_milestone)

    def _get_states(self, item_indices: IndexArray) -> np.ndarray:
        states = self.compacted[item_indices]
        is_pending = isin_sorted(item_indices, self.pending.item_indices)
        states[is_pending] = _merge_states(states[is_pending], self.pending[item_indices[is_pending]])
        return states
