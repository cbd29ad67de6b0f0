"""Stores API keys, as SHA-256 hashes of their secrets, and counts requests for rate limiting."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import TypedDict

from edgewise.errors import InvalidInput, NotFound
from edgewise.schemas.scopes import Scope
from edgewise.storage.connection import GraphStore
from edgewise.storage.values import to_json_value

_MIN_KEY_LENGTH = 32
OWNER_KEY_REJECTED_MESSAGE = (
    "EDGEWISE_API_KEY cannot be the owner key: it is revoked, or was made by `keys create`."
)


@dataclass(frozen=True)
class ApiKey:
    """The permissions of an active API key.

    Attributes:
        catalogs: The names of the accessible catalogs, or None for all.
        rate: The maximum number of requests per minute, or None for no limit.
    """

    id: str
    scopes: Sequence[Scope]
    catalogs: list[str] | None
    rate: int | None

    def has_scope(self, scope: Scope) -> bool:
        """Return whether the key has `scope`. `admin` includes every scope, and `read` includes `metrics`."""
        return (
            scope in self.scopes or "admin" in self.scopes or (scope == "metrics" and "read" in self.scopes)
        )

    def can_access_catalog(self, catalog_name: str) -> bool:
        """Return whether the key is valid for the catalog."""
        return self.catalogs is None or catalog_name in self.catalogs


class KeyRecord(TypedDict):
    """An API key as it is listed, without its secret. Times are ISO 8601 strings. See also `ApiKey`."""

    id: str
    name: str | None
    scopes: list[Scope]
    catalogs: list[str] | None
    rate: int | None
    created_at: str
    revoked_at: str | None


class CreatedKeyRecord(KeyRecord):
    """A new API key, with its secret as `key`."""

    key: str


def hash_key(secret: str) -> str:
    """Return the hexadecimal SHA-256 digest that is stored instead of `secret`."""
    return sha256(secret.encode()).hexdigest()


def validate_key_strength(secret: str) -> None:
    """Raise `InvalidInput` if a secret that the user chose is too short."""
    if len(secret) < _MIN_KEY_LENGTH:
        raise InvalidInput(
            f"EDGEWISE_API_KEY needs {_MIN_KEY_LENGTH} characters or more: generate it with `openssl rand -hex 32`."
        )


def set_owner_key(store: GraphStore, owner: str, key: str) -> bool:
    """Set the owner key of one home, or of `serve api`.

    Args:
        store: The database that holds the keys.
        owner: The id of the home, or "owner" for `serve api`.
        key: The secret.

    Returns:
        False, with nothing changed, if `key` is revoked or belongs to a key that is not an owner key.
    """
    parameters = {"id": owner[:12], "hash": hash_key(key), "archive_id": secrets.token_hex(6)}
    return bool(store.run("registry/keys/set_owner_key", **parameters))


def create_key(
    store: GraphStore,
    *,
    scopes: Sequence[Scope],
    name: str | None = None,
    catalogs: list[str] | None = None,
    rate: int | None = None,
) -> CreatedKeyRecord:
    """Create a key with the permissions of `ApiKey`. Its secret cannot be retrieved later."""
    secret = f"ew_{secrets.token_hex(32)}"
    properties = {
        "name": name,
        "scopes": scopes,
        "catalogs": catalogs,
        "rate": rate,
        "hash": hash_key(secret),
    }
    (record,) = store.run("registry/keys/upsert_key", id=secrets.token_hex(6), properties=properties)
    return to_json_value(record["key"]) | {"key": secret}


def find_key(store: GraphStore, key_digest: str) -> ApiKey | None:
    """Return the key whose `hash_key` value is `key_digest`, or None if it is unknown or revoked."""
    records = store.run("registry/keys/find_key", hash=key_digest)
    return ApiKey(*records[0]) if records else None


def list_keys(store: GraphStore) -> list[KeyRecord]:
    """Return all keys, including revoked ones, oldest first."""
    return [to_json_value(record["key"]) for record in store.run("registry/keys/list_keys")]


def have_same_secret(store: GraphStore, first_id: str, second_id: str) -> bool:
    """Return whether two key ids have the same secret, as when two homes use one EDGEWISE_API_KEY."""
    return bool(store.run("registry/keys/compare_key_hashes", first_id=first_id, second_id=second_id))


def revoke_key(store: GraphStore, key_id: str) -> KeyRecord:
    """Revoke a key, and every other key with the same secret.

    Raises:
        NotFound: The key does not exist.
    """
    records = store.run("registry/keys/revoke_key", id=key_id)
    if not records:
        raise NotFound(f"There is no key with the id {key_id[:12]!r}. `edgewise keys list` shows the ids.")
    return to_json_value(records[0]["key"])


def reserve_requests(store: GraphStore, key: ApiKey, minute: int, count: int) -> int:
    """Reserve up to `count` requests of the key's quota for `minute`, and return the number reserved."""
    records = store.run("registry/keys/reserve_requests", id=key.id, minute=minute, count=count)
    return sum(granted_count for (granted_count,) in records)
