"""Builds a page from a ranking. Each item is checked in the graph, so hiding or deleting it applies immediately."""

from collections.abc import Iterator, Sequence
from itertools import islice

from edgewise.serving.context import ServingContext
from edgewise.serving.explanations import add_reasons
from edgewise.serving.filters import MATCH_ALL, parse_filter, references_field
from edgewise.serving.ordering import Ranking, ScoredIds
from edgewise.serving.ranking_options import RankingOptions
from edgewise.serving.reranking import MIN_WINDOW_SIZE, rerank_items
from edgewise.serving.results import ScoredItem, build_scored_item
from edgewise.storage.graph import serving_reads
from edgewise.storage.registry.catalogs import Catalog

#: If this many items were checked and their pass rate is below the minimum, a catalog scan is faster.
_MIN_CHECKED_COUNT_FOR_SCAN = 600
_MIN_PASS_RATE = 0.05
_MAX_BATCH_SIZE = 5000


def build_page(
    context: ServingContext,
    catalog: Catalog,
    ranking: Ranking,
    options: RankingOptions,
    seed_ids: Sequence[str] = (),
    user_id: str | None = None,
    *,
    include_retracted: bool = False,
) -> list[ScoredItem]:
    """Filter, rerank, page and explain a ranking.

    Args:
        context: The serving state.
        catalog: The catalog.
        ranking: The model's order.
        options: The request's options.
        seed_ids: The items that reasons may refer to, most relevant first.
        user_id: The requesting user, who is not counted in reasons.
        include_retracted: Whether to include retracted papers. A filter on `is_retracted` also includes them.
    """
    eligible_items = _iterate_eligible_items(context, catalog, ranking, options, include_retracted)
    reranked_items = rerank_items(context, catalog, eligible_items, options)
    items = list(islice(reranked_items, options.offset, options.offset + options.k))
    if options.explain:
        add_reasons(context, catalog, items, seed_ids, user_id)
    return items


def _iterate_eligible_items(
    context: ServingContext,
    catalog: Catalog,
    ranking: Ranking,
    options: RankingOptions,
    include_retracted: bool,
) -> Iterator[ScoredItem]:
    """Yield the servable items that satisfy `options` in ranking order, checking them in growing batches."""
    store = context.store
    expiry_cutoff = catalog.get_expiry_cutoff(options.timestamp)
    item_filter = parse_filter(options.filter_expression, catalog)
    include_retracted |= references_field(item_filter, serving_reads.RETRACTION_ATTRIBUTE)
    allowed_ids = None
    if options.allowed_ids is not None:
        allowed_ids = set(serving_reads.resolve_aliases(store, catalog, options.allowed_ids))
    excluded_ids = set(serving_reads.resolve_aliases(store, catalog, options.excluded_ids))
    checked_ids: set[str] = set()

    def iterate_unchecked_items(candidate_ids: set[str] | None) -> ScoredIds:
        if allowed_ids is not None:
            candidate_ids = allowed_ids if candidate_ids is None else candidate_ids & allowed_ids
        return (
            scored_id
            for scored_id in ranking(candidate_ids)
            if scored_id[0] not in excluded_ids and scored_id[0] not in checked_ids
        )

    scanned_ids = context.filter_matches.get_matches(catalog, item_filter, expiry_cutoff)
    unchecked = iterate_unchecked_items(scanned_ids)
    initial_batch_size = max(options.offset + options.k, MIN_WINDOW_SIZE if options.changes_order else 0)
    batch_size = initial_batch_size
    passed_count = 0
    while scores := dict(islice(unchecked, batch_size)):
        item_ids = list(scores)
        if item_filter != MATCH_ALL:
            (matching_ids,) = serving_reads.find_matching_items(store, catalog, [item_filter], item_ids)
            item_ids = [item_id for item_id in item_ids if item_id in matching_ids]
        states = context.item_states.fetch_snapshot(catalog, item_ids).states if item_ids else {}
        for item_id in item_ids:
            state = states.get(item_id)
            if state and state.is_servable(expiry_cutoff, include_retracted):
                passed_count += 1
                yield build_scored_item(item_id, scores[item_id], state)
        checked_ids.update(scores)
        batch_size = min(4 * batch_size + 20, _MAX_BATCH_SIZE)
        if (
            scanned_ids is None
            and len(checked_ids) >= _MIN_CHECKED_COUNT_FOR_SCAN
            and passed_count < _MIN_PASS_RATE * len(checked_ids)
        ):
            scanned_ids = context.filter_matches.scan_catalog(catalog, item_filter, expiry_cutoff)
            unchecked = iterate_unchecked_items(scanned_ids)
            batch_size = initial_batch_size
