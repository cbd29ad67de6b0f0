"""Bounds how much one user's repeated events count in a statistic that all users share."""

import numpy as np

from edgewise.data.activity import Activity
from edgewise.data.arrays import BoolArray, IndexArray
from edgewise.schemas.catalog_settings import SECONDS_PER_DAY

#: Training reads at most this many events of one user on one item.
MAX_REPEATS = 10
#: In click rates and trends, the limits for one user, item and UTC day.
MAX_DAILY_CLICKS = 1
MAX_DAILY_IMPRESSIONS = 10


def count_earlier_duplicates(*columns: np.ndarray) -> np.ndarray:
    """Return, for each row of the equally long `columns`, the number of earlier rows equal to it."""
    order = np.lexsort(columns)
    is_first = np.zeros(len(order), bool)
    for column in columns:
        is_first[1:] |= np.diff(column[order]) != 0
    indices = np.arange(len(order))
    counts = np.empty(len(order), np.intp)
    counts[order] = indices - np.maximum.accumulate(indices * is_first)
    return counts


def select_within_daily_limits(user_indices: IndexArray, activity: Activity) -> BoolArray:
    """Select the clicks and impressions that count, which are the first ones of each user, item and UTC day.

    Args:
        user_indices: The user of each entry of `activity`.
        activity: Clicks and impressions. An untimed entry is always selected.

    Returns:
        A mask over `activity`.
    """
    days = np.floor(activity.times / SECONDS_PER_DAY)
    limits = np.where(activity.kinds == Activity.INTERACTED, MAX_DAILY_CLICKS, MAX_DAILY_IMPRESSIONS)
    return count_earlier_duplicates(user_indices, activity.item_indices, days, activity.kinds) < limits
