"""Rankers with fixed coefficients, for data that is too small to train on."""

from collections.abc import Mapping

from edgewise.models.blend.ranker import Ranker
from edgewise.models.blend.scorer import BlendScorer

_EDGE_COEFFICIENTS = {"retrieval_score": 1.0, "text": 3.0, "text_recent": 3.0, "voprec": 2.0, "bigi": 2.0}
_NEWS_PREFERENCE_COEFFICIENTS = {
    "in_history": -2.0,
    "words_recent": 0.5,
    "categories_recent": 0.3,
    "entities_recent": 0.2,
    "text_recent": 4.0,
}
_IMPRESSION_COEFFICIENTS = {
    "click_rate_4h": 1.0,
    "interaction_share_1d": 0.2,
    "time_since_first_activity": -0.1,
    "time_since_publication": -0.1,
} | _NEWS_PREFERENCE_COEFFICIENTS
_CATALOG_COEFFICIENTS = {
    "click_rate_4h": 0.5,
    "interaction_share_4h": 0.4,
    "impression_share_1h": 0.4,
    "impression_share_1d": 0.2,
    "time_since_publication": -0.2,
} | _NEWS_PREFERENCE_COEFFICIENTS


def build_formula_ranker(scorer: BlendScorer) -> Ranker:
    """Return the fixed `BlendScorer.ranker`, restricted to the features that `scorer` has."""
    return _build_ranker(scorer, _IMPRESSION_COEFFICIENTS if scorer.activity else _EDGE_COEFFICIENTS)


def build_formula_catalog_ranker(scorer: BlendScorer) -> Ranker:
    """Return the fixed `BlendScorer.catalog_ranker`, restricted to the features that `scorer` has."""
    return _build_ranker(scorer, _CATALOG_COEFFICIENTS)


def _build_ranker(scorer: BlendScorer, coefficients: Mapping[str, float]) -> Ranker:
    feature_names = scorer.list_feature_names()
    return Ranker.from_coefficients(
        {name: value for name, value in coefficients.items() if name in feature_names}
    )
