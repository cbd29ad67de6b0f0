"""Routes that read, write and delete items."""

from edgewise.api.api_services import ApiServices
from edgewise.api.routes.jobs import format_job
from edgewise.api.routing import CATALOG_PATH, declare_route
from edgewise.schemas import requests, responses
from edgewise.services import items

_ITEMS_PATH = f"{CATALOG_PATH}/items"


@declare_route("GET", _ITEMS_PATH, "get_item", responses.StoredItem, scope="read")
def get_item(services: ApiServices, catalog_name: str, query: requests.IdParameters) -> object:
    """Get an item's fields, even if it is hidden or expired."""
    return items.get_item(services.context, catalog_name, query.id)


@declare_route("PUT", _ITEMS_PATH, "put_items", responses.ItemsWritten, scope="write")
def replace_items(
    services: ApiServices, catalog_name: str, query: requests.WriteParameters, body: requests.Items
) -> object:
    """Create or replace items atomically."""
    item_ids = items.write_items(
        services.context, services.queue, catalog_name, body.items, "replace", wait=query.wait
    )
    return {"ids": item_ids}


@declare_route("PATCH", _ITEMS_PATH, "patch_items", responses.ItemsWritten, scope="write")
def patch_items(
    services: ApiServices, catalog_name: str, query: requests.WriteParameters, body: requests.Items
) -> object:
    """Change the given fields of items atomically. Null removes a field."""
    item_ids = items.write_items(
        services.context, services.queue, catalog_name, body.items, "patch", wait=query.wait
    )
    return {"ids": item_ids}


@declare_route("DELETE", _ITEMS_PATH, "delete_item", responses.Job, scope="write", status=202)
def delete_item(services: ApiServices, catalog_name: str, query: requests.ItemDeletion) -> object:
    """Stop serving an item immediately, and delete its edges in a background job."""
    return format_job(
        items.delete_item(services.context, services.queue, catalog_name, query.id, wait=query.wait)
    )
