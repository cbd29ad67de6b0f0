"""Routes that inspect, create, list and revoke API keys."""

import time

from edgewise.api.api_services import ApiServices
from edgewise.api.authentication import KEY_CACHE_SECONDS
from edgewise.api.routing import declare_route
from edgewise.errors import Conflict
from edgewise.schemas import requests, responses
from edgewise.storage.registry import keys
from edgewise.storage.registry.keys import ApiKey


@declare_route("GET", "/v1/key", "get_rights", responses.Rights, scope="read")
def get_permissions(services: ApiServices, key: ApiKey) -> object:
    """Get the scopes and catalogs of the request's key."""
    return {"scopes": key.scopes, "catalogs": key.catalogs}


@declare_route(
    "POST",
    "/v1/keys",
    "create_key",
    responses.CreatedKey,
    scope="admin",
    status=201,
    requires_all_catalogs=True,
)
def create_key(services: ApiServices, body: requests.NewKey) -> object:
    """Create a key. Only this response contains its secret."""
    return keys.create_key(
        services.store, name=body.name, scopes=body.scopes, catalogs=body.catalogs, rate=body.rate
    )


@declare_route("GET", "/v1/keys", "list_keys", responses.KeyList, scope="admin", requires_all_catalogs=True)
def list_keys(services: ApiServices) -> object:
    """List the keys, without their secrets."""
    return {"keys": keys.list_keys(services.store)}


@declare_route(
    "DELETE", "/v1/keys/{id}", "revoke_key", responses.Key, scope="admin", requires_all_catalogs=True
)
def revoke_key(services: ApiServices, key: ApiKey, resource_id: str) -> object:
    """Revoke a key. The response is sent once no API process accepts the key."""
    is_owner_key = key.rate is None
    if is_owner_key and keys.have_same_secret(services.store, resource_id, key.id):
        raise Conflict("The owner key cannot revoke itself. Restart with a different EDGEWISE_API_KEY.")
    revoked_key = keys.revoke_key(services.store, resource_id)
    time.sleep(KEY_CACHE_SECONDS)
    return revoked_key
