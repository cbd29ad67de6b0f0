"""Records the events and impressions of a request, atomically and idempotently."""

import json
from hashlib import sha256

from pydantic import BaseModel

from edgewise.errors import InvalidInput, NotFound
from edgewise.schemas import requests
from edgewise.services.ingestion.event_batch_writer import EventBatchWriter, PostedEvents, summarize_write
from edgewise.services.request_times import TimestampConverter
from edgewise.serving.context import ServingContext
from edgewise.storage.connection import CatalogTransaction
from edgewise.storage.graph import impressions, news, transitions
from edgewise.storage.graph.event_identity import Event, assign_repeat_numbers
from edgewise.storage.registry import catalogs, idempotency
from edgewise.storage.registry.idempotency import KeyedRequest, Result


def record_events(
    context: ServingContext,
    writer: EventBatchWriter,
    catalog_name: str,
    batch: requests.Events,
    *,
    idempotency_key: str | None,
    wait: bool,
) -> Result:
    """Store events, creating the catalog if necessary.

    Args:
        context: The serving state.
        writer: Commits the events together with those of concurrent requests.
        catalog_name: The catalog.
        batch: The events.
        idempotency_key: If an earlier request had this key, its result is returned and nothing is stored.
        wait: Whether to update the transition counts before returning.

    Raises:
        InvalidInput: A timestamp is invalid, or the key was used for a different request.
    """
    converter = TimestampConverter(context, catalog_name)
    events = (
        Event(
            event.user,
            event.item,
            event.type,
            event.weight,
            converter.convert_row_timestamp(event.at, "events", index),
            event.repeat or None,
            event.id,
            event.impression,
            is_arrival_time=event.at is None,
        )
        for index, event in enumerate(batch.events)
    )
    posted_events = PostedEvents(
        list(assign_repeat_numbers(events)), _build_keyed_request(idempotency_key, batch)
    )
    result = writer.write(catalog_name, posted_events)
    if wait:
        transitions.count_all_pending(context.store, catalog_name)
    return result


def record_impressions(
    context: ServingContext,
    catalog_name: str,
    batch: requests.Impressions,
    *,
    idempotency_key: str | None,
    wait: bool,
) -> Result:
    """Store impressions and their clicks, and mark the catalog as a news catalog.

    The catalog is created if necessary. The other parameters and the errors are those of `record_events`.
    """
    store = context.store
    records = _convert_impressions(batch, TimestampConverter(context, catalog_name))
    try:
        catalog = context.get_catalog(catalog_name)
    except NotFound:
        catalog = catalogs.ensure_catalog(store, catalog_name)
    if records and not catalog.is_news:
        news.mark_news(store, catalog_name)
    user_ids = [impression.user for impression in batch.impressions]
    keyed_request = _build_keyed_request(idempotency_key, batch)

    def write_impressions(transaction: CatalogTransaction) -> Result | InvalidInput:
        (result,) = idempotency.apply_once(
            transaction,
            [keyed_request],
            lambda _: [summarize_write(user_ids, *impressions.write_impressions(transaction, records))],
        )
        return result

    result = store.run_locked_transaction(catalog_name, write_impressions)
    if isinstance(result, InvalidInput):
        raise result
    if wait:
        transitions.count_all_pending(store, catalog_name)
    return result


def _convert_impressions(
    batch: requests.Impressions, converter: TimestampConverter
) -> list[impressions.Impression]:
    records = []
    for index, impression in enumerate(batch.impressions):
        timestamp = converter.convert_row_timestamp(impression.at, "impressions", index)
        impression_id = impression.id
        if impression_id is None:
            content = json.dumps([impression.user, timestamp, impression.shown])
            impression_id = sha256(content.encode()).hexdigest()[:32]
        records.append(
            impressions.Impression(
                impression_id, impression.user, timestamp, impression.shown, impression.clicked
            )
        )
    return records


def _build_keyed_request(idempotency_key: str | None, body: BaseModel) -> KeyedRequest | None:
    if idempotency_key is None:
        return None
    return KeyedRequest(idempotency_key, body.model_dump_json(exclude_defaults=True))
