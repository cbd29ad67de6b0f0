"""Features from the TF-IDF vectors of words, authors, categories and entities."""

from dataclasses import dataclass
from typing import Self

from edgewise.data import IndexArray
from edgewise.models.blend.arrays import scale_log
from edgewise.models.blend.citation_graph import MAX_FRONTIER_SIZE
from edgewise.models.blend.components import ComponentInputs, FeatureExtractor
from edgewise.models.blend.context import QueryProfile, RankingContext
from edgewise.models.blend.history_profile import HistoryContext, HistoryProfile
from edgewise.models.blend.paper_profile import PaperContext, PaperProfile
from edgewise.models.blend.ranker import Features
from edgewise.models.blend.tfidf import FIELDS
from edgewise.models.blend.weighted_history import build_weighting_features

_CATEGORY_COUNT = 12


class TfidfFeatures(FeatureExtractor[HistoryProfile]):
    """The cosines between an item and the history's items, per field."""

    @classmethod
    def fit(cls, inputs: ComponentInputs) -> Self | None:
        """Return the extractor if the items have content."""
        return cls() if inputs.tables.tfidf else None

    def extract_features(self, context: HistoryContext, item_indices: IndexArray) -> Features:
        """Return the weighted means and the maximum of the cosines."""
        tfidf = context.items.tables.tfidf
        matrix = context.items.tfidf_matrix
        assert tfidf and matrix
        history = context.profile.history
        cosines = matrix.compute_cosines(history.item_indices, item_indices)
        means = scale_log(history.recency_weights @ cosines, 0.02)
        maxima = (cosines * context.profile.compute_match_weights(item_indices)).max(axis=1, initial=0)
        features: Features = {}
        for field_index in tfidf.field_indices:
            features |= build_weighting_features(FIELDS[field_index], means[field_index])
            features[f"{FIELDS[field_index]}_max"] = maxima[field_index]
        return features


class PaperTfidfFeatures(FeatureExtractor[PaperProfile]):
    """The similarity of a paper to the query and to the query's linked papers, per field."""

    @classmethod
    def fit(cls, inputs: ComponentInputs) -> Self | None:
        """Return the extractor if the papers have content."""
        return cls() if inputs.tables.tfidf else None

    def extract_features(self, context: PaperContext, item_indices: IndexArray) -> Features:
        """Return both similarities, and the word similarity relative to the best match."""
        tfidf = context.items.tables.tfidf
        matrix = context.items.tfidf_matrix
        assert tfidf and matrix
        profile = context.profile
        link_weights = profile.link_weights[:MAX_FRONTIER_SIZE] / (len(profile.linked_items) + 1)
        link_vector = matrix.sum_items(profile.linked_items[:MAX_FRONTIER_SIZE], link_weights)
        to_query, to_links = matrix.compute_products([profile.term_vector, link_vector], item_indices)
        features: Features = {}
        for field_index in tfidf.field_indices:
            features[FIELDS[field_index]] = scale_log(to_query[field_index], 0.05)
            features[f"{FIELDS[field_index]}_of_links"] = scale_log(to_links[field_index], 0.02)
        best_match = profile.word_matches.max_value
        features["best_word_match"] = best_match
        features["relative_word_match"] = to_query[FIELDS.index("words")] / max(best_match, 0.05)
        return features


@dataclass(frozen=True, eq=False)
class CategoryFeatures(FeatureExtractor[QueryProfile]):
    """Indicators of the most popular categories.

    Attributes:
        category_terms: The term index of each category.
    """

    category_terms: IndexArray

    @classmethod
    def fit(cls, inputs: ComponentInputs) -> Self | None:
        """Select the categories. A refit keeps them, because the ranker identifies a category by position."""
        if isinstance(inputs.previous, cls):
            return inputs.previous
        if inputs.tables.tfidf is None:
            return None
        return cls(
            inputs.tables.tfidf.find_top_terms("categories", inputs.dataset.popularity, _CATEGORY_COUNT)
        )

    def extract_features(self, context: RankingContext[QueryProfile], item_indices: IndexArray) -> Features:
        """Return whether each item is in each category."""
        assert context.items.tfidf_matrix
        indicators = context.items.tfidf_matrix.contains_terms(self.category_terms, item_indices)
        return {f"category_{position}": row for position, row in enumerate(indicators)}
