"""Routes that record events and impressions, and that erase users."""

from edgewise.api.api_services import ApiServices
from edgewise.api.routing import CATALOG_PATH, declare_route
from edgewise.schemas import requests, responses
from edgewise.services import erasure, events


@declare_route("POST", f"{CATALOG_PATH}/events", "post_events", responses.Written, scope="write")
def record_events(
    services: ApiServices,
    catalog_name: str,
    query: requests.WriteParameters,
    headers: requests.WriteHeaders,
    body: requests.Events,
) -> object:
    """Store events atomically. A retry with the same Idempotency-Key stores nothing."""
    return events.record_events(
        services.context,
        services.event_writer,
        catalog_name,
        body,
        idempotency_key=headers.idempotency_key,
        wait=query.wait,
    )


@declare_route("POST", f"{CATALOG_PATH}/impressions", "post_impressions", responses.Written, scope="write")
def record_impressions(
    services: ApiServices,
    catalog_name: str,
    query: requests.WriteParameters,
    headers: requests.WriteHeaders,
    body: requests.Impressions,
) -> object:
    """Store impressions, and their clicks as events, atomically."""
    return events.record_impressions(
        services.context, catalog_name, body, idempotency_key=headers.idempotency_key, wait=query.wait
    )


@declare_route("DELETE", f"{CATALOG_PATH}/users", "erase_user", responses.Erasure, scope="admin")
def erase_user(services: ApiServices, catalog_name: str, query: requests.IdParameters) -> object:
    """Erase a user, and discard their future events."""
    return {"known": erasure.erase_user(services.store, catalog_name, query.id)}


@declare_route("PUT", f"{CATALOG_PATH}/users", "readmit_user", responses.Health, scope="admin")
def readmit_user(services: ApiServices, catalog_name: str, query: requests.IdParameters) -> object:
    """Accept events for the id of an erased user again."""
    erasure.readmit_user(services.store, catalog_name, query.id)
    return {"status": "ok"}
