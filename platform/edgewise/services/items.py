"""Reads, writes and deletes the items of a request."""

import time
from collections.abc import Callable, Sequence
from typing import Any, Literal

from edgewise.data import Mention
from edgewise.errors import Unavailable
from edgewise.schemas import requests
from edgewise.services.jobs import dispatch_job
from edgewise.services.request_times import TimestampConverter
from edgewise.serving.context import ServingContext
from edgewise.storage.graph import items, serving_reads
from edgewise.storage.registry import catalogs
from edgewise.storage.registry.catalogs import Catalog
from edgewise.storage.registry.jobs import Job
from edgewise.storage.task_queue import TaskQueue

_REFRESH_TIMEOUT_SECONDS = 60
_POLL_INTERVAL_SECONDS = 0.02


def get_item(context: ServingContext, catalog_name: str, item_id: str) -> dict[str, Any]:
    """Return the stored fields and attributes of an item, even if it is hidden or expired."""
    return serving_reads.fetch_item(context.store, context.get_catalog(catalog_name), item_id).fields


def write_items(
    context: ServingContext,
    queue: TaskQueue,
    catalog_name: str,
    request_items: Sequence[requests.Item],
    mode: Literal["replace", "patch"],
    *,
    wait: bool,
) -> list[str]:
    """Write items atomically, and queue the refresh of their entity links and vectors.

    Args:
        context: The serving state.
        queue: Receives the refresh task.
        catalog_name: The catalog. The mode "replace" creates it if necessary.
        request_items: The items.
        mode: "replace" creates or overwrites items. "patch" changes the given fields of existing items.
        wait: Whether to wait for the refresh.

    Returns:
        The distinct ids of the written items.

    Raises:
        Unavailable: The items are stored, but the wait timed out.
    """
    if mode == "replace":
        catalog = catalogs.ensure_catalog(context.store, catalog_name)
    else:
        catalog = context.get_catalog(catalog_name)
    converter = TimestampConverter(context, catalog_name)
    records = [_convert_item(item, converter) for item in request_items]
    references = [(item.id, item.references) for item in request_items if item.references is not None]
    entities = {
        item.id: [(entity.name, Mention(entity.id, entity.surfaces)) for entity in item.entities]
        for item in request_items
        if item.entities is not None
    }
    item_ids = items.upsert_items(context.store, catalog, records, mode, references, entities)
    if catalog.versions or catalog.surface_forms_revision:
        queue.send_refresh(catalog_name)
    if wait:
        # Entity linking creates a new revision, so the second wait must read the revision again.
        _wait_for_revision(context, catalog_name, _is_linked)
        _wait_for_revision(context, catalog_name, _is_refreshed)
    return item_ids


def delete_item(
    context: ServingContext, queue: TaskQueue, catalog_name: str, item_id: str, *, wait: bool
) -> Job:
    """Stop serving an item immediately, and return the job that deletes its edges.

    With `wait`, the edges are deleted before this function returns.
    """
    catalog = context.get_catalog(catalog_name)
    (item_id,) = serving_reads.resolve_aliases(context.store, catalog, [item_id])
    job = items.delete_item(context.store, catalog, item_id)
    if wait:
        items.purge_deleted_nodes(context.store, catalog_name)
    dispatch_job(queue, job)
    return job


def _convert_item(item: requests.Item, converter: TimestampConverter) -> dict[str, Any]:
    fields = item.model_dump(exclude_unset=True, exclude={"references", "entities"})
    if item.published_at:
        fields["published_at"] = converter.convert_past_timestamp(
            item.published_at, f"published_at of {item.id!r}"
        )
    if item.expires_at:
        fields["expires_at"] = converter.convert_to_utc(item.expires_at)
    if item.hidden is None:
        fields.pop("hidden", None)
    return fields


def _is_linked(catalog: Catalog, revision: int) -> bool:
    return not catalog.surface_forms_revision or catalog.linked_revision >= revision


def _is_refreshed(catalog: Catalog, revision: int) -> bool:
    return all(version.refreshed_revision >= revision for version in catalog.versions.values())


def _wait_for_revision(
    context: ServingContext, catalog_name: str, is_applied: Callable[[Catalog, int], bool]
) -> None:
    """Poll until `is_applied` holds for the item revision that is current at the time of the call."""
    revision = catalogs.get_catalog(context.store, catalog_name).revision
    deadline = time.monotonic() + _REFRESH_TIMEOUT_SECONDS
    while not is_applied(context.get_catalog(catalog_name), revision):
        if time.monotonic() > deadline:
            raise Unavailable(
                f"The items are stored, but no worker computed their vectors within {_REFRESH_TIMEOUT_SECONDS} s."
            )
        time.sleep(_POLL_INTERVAL_SECONDS)
