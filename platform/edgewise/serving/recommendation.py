"""Personalized results: recommendations from the whole catalog, and the ranking of a caller's candidates."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from edgewise.serving.context import ServingContext
from edgewise.serving.explanations import add_reasons
from edgewise.serving.filters import parse_filter
from edgewise.serving.ordering import ScoredIds
from edgewise.serving.post_filtering import build_page
from edgewise.serving.ranking_options import RankingOptions
from edgewise.serving.reranking import rerank_items
from edgewise.serving.results import ItemList, RankedItemList, build_item_list, build_scored_item
from edgewise.serving.user_context import load_user_context
from edgewise.serving.user_ranking import rank_for_user
from edgewise.storage.graph import serving_reads
from edgewise.storage.registry.catalogs import Catalog


def recommend_items(
    context: ServingContext,
    catalog_name: str,
    options: RankingOptions,
    *,
    user_id: str | None,
    history: Sequence[str] = (),
    model_name: str | None = None,
    include_seen: bool = False,
) -> ItemList:
    """Return a page of recommendations.

    Args:
        context: The serving state.
        catalog_name: The catalog.
        options: Paging, filtering and reranking options.
        user_id: The user, or None for an anonymous session.
        history: Item ids to add to the stored history, oldest first.
        model_name: The model to use, or None for the best one.
        include_seen: Whether to include seen items. Disliked items are always excluded.
    """
    cache_key = None
    if user_id is not None and options.is_paging_only and not (history or include_seen):
        cache_key = catalog_name, user_id, model_name, options.offset + options.k
        if cached_page := context.rankings.get_page(cache_key, options.offset):
            return cached_page

    user = load_user_context(context, catalog_name, user_id, history, options.timestamp)
    catalog = user.catalog
    excluded_ids = user.get_item_ids(user.feedback.disliked if include_seen else user.feedback.seen)
    allowed_ids = None
    if options.allowed_ids is not None:
        allowed_ids = serving_reads.resolve_aliases(context.store, catalog, options.allowed_ids)
        # The ranking contains only allowed items, so post-filtering need not check them again.
        options = replace(options, allowed_ids=None)
    version, ranking, source = rank_for_user(
        context, user, model_name, excluded_ids, allowed_ids, use_retrieval=not include_seen
    )
    consumed: list[tuple[str, float]] = []

    def iterate_and_record(item_ids: Collection[str] | None) -> ScoredIds:
        for scored_id in ranking(item_ids):
            consumed.append(scored_id)
            yield scored_id

    seed_ids = user.list_liked_item_ids() if options.explain else ()
    items = build_page(context, catalog, iterate_and_record, options, seed_ids, user_id)
    if len(items) == options.k:
        if cache_key is not None:
            context.rankings.put_ranking(cache_key, catalog, version, user.history_version, consumed, source)
    elif consumed and (lifetime_days := catalog.policy.lifetime_days):
        source.setdefault(
            "note", f"Items older than the catalog's lifetime_days, {lifetime_days:g}, are excluded."
        )
    return build_item_list(items, source)


def rank_items(
    context: ServingContext,
    catalog_name: str,
    options: RankingOptions,
    *,
    item_ids: Sequence[str],
    user_id: str | None,
    history: Sequence[str],
    model_name: str | None,
    reveal_seen: bool = True,
) -> RankedItemList:
    """Order `item_ids` for a user.

    Hidden and deleted items and those that `options` excludes are dropped. Seen and expired items are only
    flagged. Items that the model cannot score come last, in request order.

    Args:
        context: The serving state.
        catalog_name: The catalog.
        options: Filtering and reranking options. Paging does not apply.
        item_ids: The ids or aliases of the candidates.
        user_id: The user, or None for an anonymous session.
        history: Item ids to add to the stored history, oldest first.
        model_name: The model to use, or None for the best one.
        reveal_seen: If false, each item's `seen` is None.
    """
    user = load_user_context(context, catalog_name, user_id, history, options.timestamp)
    catalog = user.catalog
    candidate_ids = list(dict.fromkeys(serving_reads.resolve_aliases(context.store, catalog, item_ids)))
    states = context.item_states.fetch_snapshot(catalog, candidate_ids).states
    excluded_ids = _find_excluded_candidates(context, catalog, candidate_ids, options)
    stored_ids = [item_id for item_id in candidate_ids if item_id in states]
    version, ranking, source = rank_for_user(context, user, model_name, [], stored_ids)
    scores = dict(ranking(None))
    artifact = context.get_artifact(catalog, version)

    def is_deleted(item_id: str) -> bool:
        if item_id in states or item_id not in artifact.items:
            return False
        return bool(artifact.has_item_record[artifact.items.index_by_id[item_id]])

    unknown_score = min(scores.values(), default=0) - 1
    seen_ids = set(user.get_item_ids(user.feedback.seen))
    expiry_cutoff = catalog.get_expiry_cutoff(options.timestamp)
    items = []
    for item_id in candidate_ids:
        state = states.get(item_id, serving_reads.PLACEHOLDER_STATE)
        if state.hidden or item_id in excluded_ids or is_deleted(item_id):
            continue
        item = build_scored_item(item_id, scores.get(item_id, unknown_score), state)
        item["seen"] = item_id in seen_ids if reveal_seen else None
        item["expired"] = state.is_expired(expiry_cutoff)
        item["unknown"] = item_id not in scores
        items.append(item)
    items.sort(key=lambda item: -item["score"])
    items = list(rerank_items(context, catalog, items, options))
    if options.explain:
        add_reasons(context, catalog, items, user.list_liked_item_ids(), user_id)
    returned_ids = {item["id"] for item in items}
    dropped_ids = [item_id for item_id in candidate_ids if item_id not in returned_ids]
    return {"items": items, "dropped": dropped_ids, **source}


def _find_excluded_candidates(
    context: ServingContext, catalog: Catalog, candidate_ids: list[str], options: RankingOptions
) -> set[str]:
    excluded_ids = set(serving_reads.resolve_aliases(context.store, catalog, options.excluded_ids))
    if options.filter_expression:
        item_filter = parse_filter(options.filter_expression, catalog)
        (matching_ids,) = serving_reads.find_matching_items(
            context.store, catalog, [item_filter], candidate_ids
        )
        excluded_ids |= set(candidate_ids) - matching_ids
    return excluded_ids
