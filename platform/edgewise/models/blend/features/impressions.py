"""Features of an impression: the size of the list and the user's state when it is shown."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edgewise.data import FloatArray, IndexArray
from edgewise.models.blend.arrays import isin_sorted, scale_log, take_rows
from edgewise.models.blend.components import ComponentInputs, FeatureExtractor
from edgewise.models.blend.history_profile import HistoryContext, HistoryProfile
from edgewise.models.blend.ranker import Features

_LATEST_EVENT_COUNT = 3
_MAX_IDLE_SECONDS = 3 * 86_400


@dataclass(frozen=True, eq=False)
class ImpressionFeatures(FeatureExtractor[HistoryProfile]):
    """The features of an impression that do not come from the activity statistics.

    Attributes:
        untimed_user_counts: The `(item_count + 1,)` number of users with an event that has no timestamp. These
            events precede everything in the activity statistics.
    """

    untimed_user_counts: FloatArray

    @classmethod
    def fit(cls, inputs: ComponentInputs) -> Self:
        """Count the events without a timestamp."""
        events = inputs.dataset.interactions
        untimed_events = events.select(np.isnan(events.times)).limit_repeats(1)
        counts = np.bincount(untimed_events.item_indices, minlength=inputs.tables.item_count + 1)
        return cls(counts.astype(np.float32))

    def extract_features(self, context: HistoryContext, item_indices: IndexArray) -> Features:
        """Return earlier popularity, whether the user has read the item, and the user's idle time."""
        history = context.query.history
        idle_seconds = np.nan_to_num(context.timestamp - context.query.last_event_time, nan=np.inf)
        return {
            "untimed_user_count": scale_log(take_rows(self.untimed_user_counts, item_indices), 1),
            "in_history": isin_sorted(item_indices, context.profile.known_items),
            "in_latest_history": isin_sorted(item_indices, np.sort(history[-_LATEST_EVENT_COUNT:])),
            "list_length": np.log(len(item_indices)),
            "history_length": np.log1p(len(history)),
            "idle_time": np.log1p(np.clip(idle_seconds, 0, _MAX_IDLE_SECONDS) / 60),
        }
