"""Classifies events as positive, negative or neutral feedback, for training, serving and explanations."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgewise.data.arrays import BoolArray, FloatArray, TimestampArray
from edgewise.data.netting import net_events
from edgewise.schemas.catalog_settings import SECONDS_PER_DAY, Policy
from edgewise.schemas.event_types import RATING

#: The maximum ratings that `infer_rating_scale` chooses from.
RATING_SCALES = (1, 5, 10, 100)
_DEFAULT_RATING_SCALE = 5
#: The fraction of ratings that must exceed the next smaller scale, so that an outlier cannot change the scale.
_MIN_SCALE_FRACTION = 0.05
#: Fewer ratings than this, none above 1, are more likely one-star ratings than binary ones.
_MIN_BINARY_RATING_COUNT = 20


class Feedback(NamedTuple):
    """The classification of each event, as arrays of shape (event_count,).

    An event is neither liked nor disliked if its strength is 0 or if later explicit feedback overrides it.
    """

    strengths: FloatArray
    liked: BoolArray
    disliked: BoolArray
    seen: BoolArray


def classify_feedback(
    policy: Policy,
    reference_time: float | None,
    pair_keys: np.ndarray,
    event_types: Sequence[str],
    values: NDArray[np.float64],
    times: TimestampArray,
) -> Feedback:
    """Classify each event, after netting the events that undo others.

    Args:
        policy: The catalog's settings.
        reference_time: The Unix time from which `seen_days` counts back, or None to ignore `seen_days`.
        pair_keys: (event_count,), equal for the same user and item. Events are in history order.
        event_types: The type name of each event.
        values: (event_count,), quantities or ratings, with NaN for a missing value.
        times: (event_count,), with NaN for a missing timestamp.
    """
    code_by_type = {name: code for code, name in enumerate(dict.fromkeys(event_types))}
    type_codes = np.fromiter(map(code_by_type.__getitem__, event_types), np.intp, len(event_types))
    semantics_by_type = [policy.get_event_semantics(name) for name in code_by_type]
    values, is_neutral = net_events(pair_keys, semantics_by_type, type_codes, values)

    strengths = np.array([semantics.weight for semantics in semantics_by_type], np.float32)[type_codes]
    if not np.isnan(values).all():
        is_rating = np.array([semantics.action == RATING for semantics in semantics_by_type])[type_codes]
        rating_scale = policy.rating_scale or _DEFAULT_RATING_SCALE
        strengths = _scale_by_values(strengths, values, is_rating, rating_scale)
    strengths[is_neutral] = 0

    liked = strengths > 0
    disliked = strengths < 0
    if disliked.any():
        is_pair_disliked = _find_disliked_pairs(pair_keys, strengths)
        liked &= ~is_pair_disliked
        disliked &= is_pair_disliked

    type_settings = [policy.get_event_type(name) for name in code_by_type]
    seen = np.array([settings.seen for settings in type_settings], bool)[type_codes]
    if reference_time is not None and any(settings.seen_days for settings in type_settings):
        seen_days = np.array([settings.seen_days or np.inf for settings in type_settings])[type_codes]
        seen &= (times >= reference_time - seen_days * SECONDS_PER_DAY) | np.isinf(seen_days)
    return Feedback(strengths, liked, disliked, seen | disliked)


def _scale_by_values(
    weights: FloatArray, values: NDArray[np.float64], is_rating: BoolArray, rating_scale: float
) -> FloatArray:
    """Multiply each positive type weight by a factor that depends on the event's rating or quantity."""
    midpoint = rating_scale / 2
    rating_factors = np.where(values < midpoint, -1, np.minimum(values / midpoint, 2))
    quantity_factors = np.where(values > 1, 1 + np.log(np.maximum(values, 1)), np.maximum(values, -1))
    factors = np.where(np.isnan(values), 1, np.where(is_rating, rating_factors, quantity_factors))
    return np.where(weights < 0, weights, weights * factors).astype(np.float32)


def _find_disliked_pairs(pair_keys: np.ndarray, strengths: FloatArray) -> BoolArray:
    """Return, for each event, whether the latest explicit feedback of its user on its item is negative.

    Explicit feedback is a dislike or an event that is stronger than a click.
    """
    is_negative = strengths < 0
    explicit_indices = np.flatnonzero(is_negative | (strengths > 1))
    pair_indices = np.unique(pair_keys, return_inverse=True)[1]
    latest_by_pair = np.full(len(pair_indices), -1)
    np.maximum.at(latest_by_pair, pair_indices[explicit_indices], explicit_indices)
    latest_indices = latest_by_pair[pair_indices]
    return (latest_indices >= 0) & is_negative[latest_indices]


def add_rating_counts(histogram: Sequence[int], ratings: Iterable[float]) -> list[int]:
    """Return `histogram` with each rating counted under the smallest of `RATING_SCALES` that contains it."""
    updated = list(histogram)
    for rating in ratings:
        updated[bisect_left(RATING_SCALES[:-1], rating)] += 1
    return updated


def infer_rating_scale(histogram: Sequence[int]) -> int:
    """Return the maximum rating that a histogram from `add_rating_counts` indicates."""
    rating_count = sum(histogram)
    supported_scales = [
        scale
        for scale, count in zip(RATING_SCALES, histogram, strict=True)
        if count > _MIN_SCALE_FRACTION * rating_count
    ]
    scale = max(supported_scales, default=_DEFAULT_RATING_SCALE)
    if scale == 1 and rating_count < _MIN_BINARY_RATING_COUNT:
        return _DEFAULT_RATING_SCALE
    return scale
