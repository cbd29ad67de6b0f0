"""Stores posted events. Concurrent small requests to a catalog share one transaction (group commit)."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from edgewise.errors import InvalidInput, NotFound
from edgewise.storage.connection import CatalogTransaction, GraphStore
from edgewise.storage.graph import events
from edgewise.storage.graph.event_identity import Event
from edgewise.storage.registry import catalogs, idempotency
from edgewise.storage.registry.idempotency import KeyedRequest, Result
from edgewise.storage.request_batcher import RequestBatcher

#: A request with more events gets its own transaction, so that a shared transaction stays small.
_MAX_BATCHED_EVENT_COUNT = 250


class PostedEvents(NamedTuple):
    """The events of one request, and its idempotency key if it has one."""

    events: list[Event]
    keyed_request: KeyedRequest | None = None


class EventBatchWriter:
    """Writes the events of concurrent requests, with one `RequestBatcher` per catalog."""

    def __init__(self, store: GraphStore) -> None:
        self._store = store
        self._get_batcher = lru_cache(maxsize=1000)(
            lambda catalog_name: RequestBatcher(partial(self._write_requests, catalog_name))
        )

    def write(self, catalog_name: str, request: PostedEvents) -> Result:
        """Store the events of a request, creating the catalog if it does not exist.

        Returns:
            The response body, once the events are committed.

        Raises:
            InvalidInput: The idempotency key was used for a different request.
        """
        if len(request.events) > _MAX_BATCHED_EVENT_COUNT:
            (result,) = self._write_requests(catalog_name, lambda: [request])
        else:
            results, request_index = self._get_batcher(catalog_name)(request)
            result = results[request_index]
        if isinstance(result, InvalidInput):
            raise result
        return result

    def _write_requests(
        self, catalog_name: str, get_requests: Callable[[], list[PostedEvents]]
    ) -> list[Result | InvalidInput]:
        def write_in_transaction(transaction: CatalogTransaction) -> list[Result | InvalidInput]:
            # Called after the lock is acquired, so that requests that arrived during the wait are included.
            requests = get_requests()
            return idempotency.apply_once(
                transaction,
                [request.keyed_request for request in requests],
                lambda indices: _write_batches(transaction, [requests[index].events for index in indices]),
            )

        try:
            return self._store.run_locked_transaction(catalog_name, write_in_transaction)
        except NotFound:
            catalogs.ensure_catalog(self._store, catalog_name)
            return self._store.run_locked_transaction(catalog_name, write_in_transaction)


def _write_batches(transaction: CatalogTransaction, batches: Sequence[list[Event]]) -> list[Result]:
    """Write the events of several requests together, and return one response body per request."""
    write_result = events.write_events(transaction, [event for batch in batches for event in batch])
    stored_indices = set(write_result.stored_indices)
    placeholder_ids = set(write_result.placeholders)
    responses = []
    offset = 0
    for batch in batches:
        created_count = len(stored_indices.intersection(range(offset, offset + len(batch))))
        batch_placeholder_ids = placeholder_ids
        if len(batches) > 1:
            batch_placeholder_ids = placeholder_ids & {event.item for event in batch}
        batch_result = write_result._replace(placeholders=sorted(batch_placeholder_ids))
        responses.append(summarize_write([event.user for event in batch], created_count, batch_result))
        offset += len(batch)
    return responses


def summarize_write(
    user_ids: Sequence[str], created_count: int, write_result: events.EventWriteResult
) -> Result:
    """Build the response body of a write request.

    Args:
        user_ids: The user of each event or impression in the request.
        created_count: How many of these were stored.
        write_result: The placeholder items and erased users that the write found.

    Returns:
        `created`, `duplicates`, `placeholders`, and `erased` if it is not 0.
    """
    erased_count = sum(user_id in write_result.erased_users for user_id in user_ids)
    response: Result = {
        "created": created_count,
        "duplicates": len(user_ids) - created_count - erased_count,
        "placeholders": write_result.placeholders,
    }
    if erased_count:
        response["erased"] = erased_count
    return response
