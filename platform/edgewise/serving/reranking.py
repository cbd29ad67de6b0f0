"""Applies boosts, diversification and caps. None depends on the page size, so consecutive pages are consistent."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from math import prod
from typing import Any

import numpy as np

from edgewise.serving.context import ServingContext
from edgewise.serving.diversity import HALF_RELEVANCE_RANK, compute_relevance, compute_similarities
from edgewise.serving.ranking_options import Boost, Cap, RankingOptions, parse_boost, parse_cap
from edgewise.serving.results import ScoredItem
from edgewise.storage.graph import serving_reads
from edgewise.storage.registry.catalogs import Catalog

MIN_WINDOW_SIZE = 200
_MAX_WINDOW_SIZE = 2000
#: Only the items in this many top ranks penalize similar items.
_DIVERSIFIED_RANK_COUNT = 100
#: An exact duplicate keeps 10% of its relevance.
_MAX_SIMILARITY_PENALTY = 0.9
#: Caps examine at most this many eligible items.
_MAX_CAP_DEPTH = 20_000


def rerank_items(
    context: ServingContext, catalog: Catalog, items: Iterable[ScoredItem], options: RankingOptions
) -> Iterator[ScoredItem]:
    """Lazily apply the boosts, diversity and caps of `options` to `items`, which are ordered best first."""
    items = iter(items)
    if options.changes_order:
        boosts = [parse_boost(entry, catalog) for entry in options.boosts]
        items = _reorder_items(context, catalog, items, boosts, options.diversity)
    if options.caps:
        caps = [parse_cap(entry, catalog) for entry in options.caps]
        items = _apply_caps(islice(items, _MAX_CAP_DEPTH), caps)
    return items


def _reorder_items(
    context: ServingContext,
    catalog: Catalog,
    items: Iterator[ScoredItem],
    boosts: list[Boost],
    diversity: float,
) -> Iterator[ScoredItem]:
    """Greedily select, within each window, the item with the highest boosted and penalized relevance.

    That value replaces the item's score, clipped so that scores never increase.
    """
    window_size = _compute_window_size(boosts)
    rank = 0
    max_score = np.inf
    while window := list(islice(items, window_size)):
        relevance = compute_relevance(rank + np.arange(len(window)))
        relevance *= _compute_boost_factors(context, catalog, boosts, [item["id"] for item in window])
        max_similarities = np.zeros(len(window))
        for _ in window:
            scores = relevance * (1 - diversity * _MAX_SIMILARITY_PENALTY * max_similarities)
            best_index = int(scores.argmax())
            max_score = min(max_score, float(scores[best_index]))
            relevance[best_index] = -1
            rank += 1
            item = window[best_index]
            item["score"] = max_score
            yield item
            if diversity and rank < _DIVERSIFIED_RANK_COUNT:
                max_similarities = np.maximum(
                    max_similarities, compute_similarities(context, catalog, item, window)
                )


def _compute_window_size(boosts: Sequence[Boost]) -> int:
    """Return a size that includes the items that `boosts` can move to the top."""
    max_ratio = prod(max(boost.factor, 1 / boost.factor) for boost in boosts)
    return int(np.clip(2 * HALF_RELEVANCE_RANK * max_ratio, MIN_WINDOW_SIZE, _MAX_WINDOW_SIZE))


def _compute_boost_factors(
    context: ServingContext, catalog: Catalog, boosts: Sequence[Boost], item_ids: list[str]
) -> np.ndarray:
    factors = np.ones(len(item_ids))
    if boosts:
        item_filters = [boost.item_filter for boost in boosts]
        matches = serving_reads.find_matching_items(context.store, catalog, item_filters, item_ids)
        for boost, matching_ids in zip(boosts, matches, strict=True):
            factors[[item_id in matching_ids for item_id in item_ids]] *= boost.factor
    return factors


def _apply_caps(items: Iterator[ScoredItem], caps: Sequence[Cap]) -> Iterator[ScoredItem]:
    """Skip each item that would exceed a cap for any of its values. An item without a value is not capped."""
    counts = Counter[tuple[Cap, Any]]()
    for item in items:
        keys = {(cap, value) for cap in caps for value in _get_field_values(item, cap.field)}
        if all(counts[cap, value] < cap.max_count for cap, value in keys):
            counts.update(keys)
            yield item


def _get_field_values(item: Mapping[str, Any], field: str) -> list[Any]:
    # An attribute may be named `score`, and then the model's score must not substitute for a missing value.
    built_in_value = None if field == "score" else item.get(field)
    value = item.get("attributes", {}).get(field, built_in_value)
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
