"""Records the event types of a catalog on its node, so that listing them does not scan its events."""

from collections.abc import Iterable
from typing import Any

from edgewise.schemas.catalog_settings import Policy
from edgewise.storage.connection import CatalogTransaction, GraphStore

#: Every write reads the catalog node, so a client that sends unique type names must not grow it without limit.
MAX_EVENT_TYPES = 1000


def merge_event_types(catalog_properties: dict[str, Any], names: Iterable[str]) -> dict[str, list[str]]:
    """Return the change to the catalog node that registers the event types `names`.

    Args:
        catalog_properties: The properties of the locked catalog node.
        names: The types of the events that are being stored.

    Returns:
        The properties to set. Empty if nothing is new, or if the catalog still awaits `backfill_event_types`.
    """
    registered_types = catalog_properties.get("event_types")
    if registered_types is None or len(registered_types) >= MAX_EVENT_TYPES:
        return {}
    new_types = set(names).difference(registered_types)
    if not new_types:
        return {}
    return {"event_types": [*registered_types, *sorted(new_types)][:MAX_EVENT_TYPES]}


def backfill_event_types(transaction: CatalogTransaction) -> None:
    """Register the types of all stored events, for a catalog that was created without a registry."""
    names = transaction.run("registry/catalogs/scan_event_types", limit=MAX_EVENT_TYPES)[0]["names"]
    transaction.run("registry/catalogs/update_catalog", changes={"event_types": names})


def read_event_weights(store: GraphStore, catalog_name: str, policy: Policy) -> dict[str, float]:
    """Return the weight under `policy` of each event type that the catalog has received, sorted by name."""
    records = store.run("registry/catalogs/scan_event_types", catalog=catalog_name, limit=MAX_EVENT_TYPES)
    return {name: policy.get_event_weight(name) for record in records for name in sorted(record["names"])}
