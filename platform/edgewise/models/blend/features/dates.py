"""Features that compare an item's dates with those of the query."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from edgewise.data import FloatArray, IndexArray
from edgewise.models.blend.arrays import append_padding_row, take_rows
from edgewise.models.blend.components import ComponentInputs, FeatureExtractor
from edgewise.models.blend.history_profile import HistoryContext, HistoryProfile
from edgewise.models.blend.paper_profile import PaperContext, PaperProfile
from edgewise.models.blend.ranker import Features

_SECONDS_PER_DAY = 86_400
_SECONDS_PER_YEAR = 365.25 * _SECONDS_PER_DAY
_DAYS_PER_MONTH = 30
#: The columns of `EventTimeFeatures.ages_in_days`.
_TIME_NAMES = ("first_event", "mean_event", "publication")


@dataclass(frozen=True, eq=False)
class EventTimeFeatures(FeatureExtractor[HistoryProfile]):
    """An item's dates relative to the user's last event and to the history's items.

    Attributes:
        ages_in_days: The `(item_count + 1, 3)` ages, at the end of training, of each item's first event, its mean
            event and its publication.
    """

    ages_in_days: FloatArray

    @classmethod
    def fit(cls, inputs: ComponentInputs) -> Self | None:
        """Compute the ages, if events or items have dates."""
        dataset = inputs.dataset
        item_count = len(dataset.items)
        end_time = inputs.tables.training_end_time
        publication_times = dataset.publication_times
        if publication_times is None:
            if end_time is None:
                return None
            publication_times = np.full(item_count, np.nan)
        if end_time is None:
            end_time = float(np.nan_to_num(publication_times).max())

        events = dataset.interactions.select(np.isfinite(dataset.interactions.times))
        first_times = np.full(item_count, np.inf)
        np.minimum.at(first_times, events.item_indices, events.times)
        event_counts = np.bincount(events.item_indices, minlength=item_count)
        time_sums = np.bincount(events.item_indices, events.times, item_count)
        mean_times = time_sums / np.where(event_counts > 0, event_counts, np.nan)
        ages = [
            _compute_ages(times, end_time, _SECONDS_PER_DAY)
            for times in (first_times, mean_times, publication_times)
        ]
        return cls(append_padding_row(np.column_stack(ages)))

    def extract_features(self, context: HistoryContext, item_indices: IndexArray) -> Features:
        """Return each age at the user's last event, and its difference from the recent history's mean age."""
        last_event_time = context.query.last_event_time
        end_time = context.items.tables.training_end_time or 0
        last_event_age = (
            0 if np.isnan(last_event_time) else max(end_time - last_event_time, 0) / _SECONDS_PER_DAY
        )
        history = context.profile.collaborative_history
        recent_weights = history.recency_weights[-2:].mean(axis=0)
        history_ages = recent_weights @ take_rows(self.ages_in_days, history.item_indices)
        item_ages = take_rows(self.ages_in_days, item_indices)
        features: Features = {}
        for name, ages, history_age in zip(_TIME_NAMES, item_ages.T, history_ages, strict=True):
            features[f"time_since_{name}"] = np.arcsinh((ages - last_event_age) / _DAYS_PER_MONTH)
            features[f"{name}_time_gap"] = np.arcsinh((ages - history_age) / _DAYS_PER_MONTH)
        return features


@dataclass(frozen=True, eq=False)
class PublicationYearFeatures(FeatureExtractor[PaperProfile]):
    """A paper's age relative to the query. A draft, a user and a new paper have age 0.

    Attributes:
        ages_in_years: The `(item_count + 1, 2)` age of each paper, and the mean age of it and its linked papers.
            The newest paper has age 0.
    """

    ages_in_years: FloatArray

    @classmethod
    def fit(cls, inputs: ComponentInputs) -> Self | None:
        """Compute the ages, if any paper has a date."""
        times = inputs.dataset.publication_times
        if times is None or not np.isfinite(times).any():
            return None
        ages = _compute_ages(times, np.nanmax(times), _SECONDS_PER_YEAR)
        adjacency = csr_array(inputs.dataset.citation_adjacency)
        neighborhood_ages = (adjacency @ ages + ages) / (adjacency.sum(axis=1) + 1)
        return cls(append_padding_row(np.column_stack([ages, neighborhood_ages])))

    def extract_features(self, context: PaperContext, item_indices: IndexArray) -> Features:
        """Return the ages and their signed and absolute differences."""
        profile = context.profile
        ages, neighborhood_ages = take_rows(self.ages_in_years, item_indices).T
        query_age = take_rows(self.ages_in_years, profile.query_item)[0, 0] if len(profile.query_item) else 0
        link_ages = take_rows(self.ages_in_years, profile.linked_items)[:, 0]
        query_neighborhood_age = (link_ages.sum() + query_age) / (len(link_ages) + 1)
        gaps = ages - query_age
        return {
            "year_gap": np.arcsinh(gaps),
            "absolute_year_gap": np.log1p(np.abs(gaps)),
            "year_gap_sign": np.sign(gaps),
            "neighborhood_year_gap": np.arcsinh(neighborhood_ages - query_neighborhood_age),
            "year_distance_to_links": np.log1p(np.abs(ages - query_neighborhood_age)),
            "age": np.log1p(ages),
            "query_age": np.log1p(query_age),
        }


def _compute_ages(timestamps: np.ndarray, end_time: float, seconds_per_unit: float) -> FloatArray:
    """Return the ages at `end_time`. An item without a timestamp gets the median age."""
    ages = (end_time - timestamps) / seconds_per_unit
    is_dated = np.isfinite(ages)
    median_age = np.median(ages[is_dated]) if is_dated.any() else 0
    return np.where(is_dated, ages, median_age).astype(np.float32)
