"""Ranks items by transition counts: how many users interacted with them directly after a given item."""

from functools import partial

from edgewise.errors import Conflict, Unavailable
from edgewise.serving.context import ServingContext
from edgewise.serving.ordering import rank_search_results
from edgewise.serving.post_filtering import build_page
from edgewise.serving.ranking_options import RankingOptions
from edgewise.serving.results import ItemList
from edgewise.storage.graph import serving_reads, transitions
from edgewise.storage.graph.paths import MIN_USER_COUNT
from edgewise.storage.registry.catalogs import COUNTING_STATES


def find_next_items(
    context: ServingContext, catalog_name: str, options: RankingOptions, item_id: str
) -> ItemList:
    """Return the items that follow `item_id` for at least `MIN_USER_COUNT` users, scored by the user count.

    Raises:
        Conflict: The catalog does not count transitions.
        Unavailable: A recount is in progress.
    """
    catalog = context.get_catalog(catalog_name)
    if not catalog.transitions_enabled:
        raise Conflict(
            f"The catalog {catalog_name!r} does not count transitions. "
            f"Run `edgewise catalog {catalog_name} --transitions`, which changes no other setting."
        )
    if catalog.transition_state not in COUNTING_STATES:
        raise Unavailable(f"The transitions of {catalog_name!r} are being recounted. Retry in a few seconds.")
    item_id = serving_reads.fetch_item(context.store, catalog, item_id).fields["id"]
    search = partial(transitions.fetch_next_items, context.store, catalog_name, item_id, MIN_USER_COUNT)
    items = build_page(context, catalog, rank_search_results(search), options, [item_id])
    return {"items": items, "model": None, "version": None}
