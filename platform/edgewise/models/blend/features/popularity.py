"""Features of an item's popularity and of the history's length."""

import numpy as np

from edgewise.data import IndexArray
from edgewise.models.blend.arrays import scale_log, take_rows
from edgewise.models.blend.components import FeatureExtractor
from edgewise.models.blend.history_profile import HistoryContext, HistoryProfile
from edgewise.models.blend.ranker import Features


class PopularityFeatures(FeatureExtractor[HistoryProfile]):
    """Counts, on a log scale."""

    def extract_features(self, context: HistoryContext, item_indices: IndexArray) -> Features:
        """Return the recency-weighted popularity, the user count and the number of distinct known items."""
        return {
            "popularity": scale_log(take_rows(context.items.tables.popularity, item_indices), 1e-3),
            "user_count": np.log1p(context.profile.get_user_counts(item_indices)),
            "history_length": np.log1p(len(context.profile.known_items)),
        }
