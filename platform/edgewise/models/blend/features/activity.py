"""Features of an item's live activity: click rates, traffic shares and ages."""

import numpy as np

from edgewise.data import IndexArray
from edgewise.models.blend.activity import HALF_LIVES, MILESTONES, ActivityStatistics
from edgewise.models.blend.arrays import scale_log
from edgewise.models.blend.components import FeatureExtractor
from edgewise.models.blend.context import QueryProfile, RankingContext
from edgewise.models.blend.ranker import Features

#: An item's click rate is smoothed with this many impressions at the catalog's mean rate.
_PRIOR_IMPRESSION_COUNT = 10
_MAX_AGE_SECONDS = 1e9


class ActivityFeatures(FeatureExtractor[QueryProfile]):
    """The activity statistics at the time of the request."""

    def extract_features(self, context: RankingContext[QueryProfile], item_indices: IndexArray) -> Features:
        """Return the result of `compute_activity_features`."""
        assert context.activity
        return compute_activity_features(context.activity, item_indices, context.timestamp)


def compute_activity_features(
    activity: ActivityStatistics, item_indices: IndexArray, timestamp: float
) -> Features:
    """Return four features per half-life and two per milestone, as of `timestamp`."""
    snapshot = activity.take_snapshot(item_indices, timestamp)
    interactions, impressions = snapshot.counts
    total_interactions, total_impressions = snapshot.total_counts
    mean_rates = (total_interactions + 0.1) / (total_impressions + 1)
    relative_rates = (interactions / mean_rates + _PRIOR_IMPRESSION_COUNT) / (
        impressions + _PRIOR_IMPRESSION_COUNT
    )
    # Unlike a count, a share of all traffic does not depend on the time of day.
    interaction_shares, impression_shares = scale_log(snapshot.counts / (snapshot.total_counts + 1), 1e-3)
    decayed_features = {
        "click_rate": np.log(relative_rates),
        "interaction_share": interaction_shares,
        "impression_share": impression_shares,
        "impression_count": scale_log(impressions, 1),
    }
    features: Features = {
        f"{name}_{half_life}": values
        for name, rows in decayed_features.items()
        for half_life, values in zip(HALF_LIVES, rows, strict=True)
    }

    ages = ((timestamp - snapshot.milestone_times) * snapshot.has_milestone).clip(0, _MAX_AGE_SECONDS)
    for name, age, has_milestone in zip(
        MILESTONES, scale_log(ages, 600), snapshot.has_milestone, strict=True
    ):
        features[f"time_since_{name}"] = age
        features[f"has_{name}"] = has_milestone
    return features
