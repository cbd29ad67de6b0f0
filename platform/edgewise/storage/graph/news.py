"""Enables or disables a catalog's news mode and its transition counting, which are independent and reversible."""

from typing import Any

from edgewise.storage.batches import run_in_batches
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph import transitions
from edgewise.storage.registry import catalogs

_NEWS_LIFETIME_DAYS = 1


def mark_news(store: GraphStore, catalog_name: str, is_news: bool = True) -> None:
    """Set whether the items of a catalog are articles, without changing their lifetime.

    A news catalog trains the news models, and counts transitions unless that was disabled explicitly.
    """
    _update_catalog(store, catalog_name, {"news": is_news})
    item_ids = store.run("graph/datasets/list_items", catalog=catalog_name)[0]["ids"]
    run_in_batches(store, catalog_name, "graph/transitions/label_articles", item_ids)


def apply_news_preset(store: GraphStore, catalog_name: str, is_news: bool = True) -> None:
    """Apply or revert `mark_news` together with a one-day item lifetime. Any other lifetime is kept."""
    if is_news:
        catalogs.update_policy(store, catalog_name, {"lifetime_days": _NEWS_LIFETIME_DAYS}, unless_set=True)
    else:
        catalog = catalogs.get_catalog(store, catalog_name)
        if catalog.is_news and catalog.policy.lifetime_days == _NEWS_LIFETIME_DAYS:
            catalogs.update_policy(store, catalog_name, {"lifetime_days": None})
    mark_news(store, catalog_name, is_news)


def set_transition_counting(store: GraphStore, catalog_name: str, enabled: bool) -> None:
    """Start counting the transitions of a catalog, or stop and delete the counts. Nothing else changes."""
    _update_catalog(store, catalog_name, {"transitions_enabled": enabled})


def _update_catalog(store: GraphStore, catalog_name: str, changes: dict[str, Any]) -> None:
    store.run_locked_transaction(
        catalog_name, lambda transaction: transaction.run("registry/catalogs/update_catalog", changes=changes)
    )
    transitions.reconcile_state(store, catalog_name)
