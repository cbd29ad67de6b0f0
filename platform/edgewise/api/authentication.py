"""Authenticates API keys, and enforces their scopes, catalog restrictions and rate limits."""

import time
from threading import Lock
from typing import NamedTuple

from edgewise.errors import DiskFull, Forbidden, TooManyRequests, Unauthorized, Unavailable
from edgewise.schemas.scopes import Scope
from edgewise.storage.connection import GraphStore
from edgewise.storage.registry import keys
from edgewise.storage.registry.keys import ApiKey

#: How long a process accepts a key without reading it again, and thus the maximum delay of a revocation.
KEY_CACHE_SECONDS = 1.0
#: A process reserves a key's per-minute quota from the shared counter in this many chunks.
_QUOTA_CHUNK_COUNT = 50


class _Quota(NamedTuple):
    """The requests that this process has reserved for one key and minute, but not yet used."""

    minute: int
    remaining_count: int = 0
    is_exhausted: bool = False


class AccessControl:
    """The key cache and rate limiter of one API process."""

    def __init__(self, store: GraphStore) -> None:
        self._store = store
        #: By hash of the secret: the key, and the monotonic time at which the entry expires.
        self._cached_keys: dict[str, tuple[ApiKey, float]] = {}
        self._quota_lock = Lock()
        self._quotas: dict[str, _Quota] = {}
        #: By key id: the last minute whose quota was granted without the shared counter.
        self._local_grant_minutes: dict[str, int] = {}

    def authenticate_key(self, authorization_header: str) -> ApiKey:
        """Return the key of a request.

        Raises:
            Unauthorized: The header has no bearer token, or the key is unknown or revoked.
        """
        scheme, _, secret = authorization_header.partition(" ")
        secret = secret.strip()
        if scheme.lower() != "bearer" or not secret:
            raise Unauthorized(
                "Send a key as `Authorization: Bearer KEY`. `edgewise env` prints the owner key."
            )
        key_hash = keys.hash_key(secret)
        now = time.monotonic()
        key, expiry_time = self._cached_keys.get(key_hash, (None, 0.0))
        if key is None or expiry_time < now:
            try:
                key = keys.find_key(self._store, key_hash)
            except Unavailable:
                # A cached key stays valid while Neo4j is down, so that /metrics can report the outage.
                if key is None:
                    raise
            if key is None:
                self._cached_keys.pop(key_hash, None)
                raise Unauthorized("The API key is not known, or was revoked.")
            self._cached_keys[key_hash] = key, now + KEY_CACHE_SECONDS
        return key

    def authorize_request(
        self, key: ApiKey, scope: Scope, catalog_name: str | None, requires_all_catalogs: bool
    ) -> None:
        """Check the permissions of `key`, and count the request against its rate limit.

        Raises:
            Forbidden: The key lacks `scope` or access to the catalogs.
            TooManyRequests: The key's quota for the current minute is exhausted.
        """
        if not key.has_scope(scope):
            raise Forbidden(f"This route needs a key with the scope {scope}.")
        if key.catalogs is not None and (
            requires_all_catalogs or (catalog_name is not None and not key.can_access_catalog(catalog_name))
        ):
            raise Forbidden(f"The API key is restricted to the catalogs {', '.join(key.catalogs)}.")
        if key.rate is not None:
            self._consume_quota(key, key.rate)

    def _consume_quota(self, key: ApiKey, rate_limit: int) -> None:
        minute = int(time.time() // 60)
        with self._quota_lock:
            quota = self._quotas.get(key.id)
            if quota is None or quota.minute != minute:
                quota = _Quota(minute)
            available_count = quota.remaining_count
            if not (available_count or quota.is_exhausted):
                available_count = self._reserve_requests(key, rate_limit, minute)
            self._quotas[key.id] = _Quota(minute, max(available_count - 1, 0), not available_count)
        if not available_count:
            raise TooManyRequests(
                f"The API key exceeded its rate limit of {rate_limit:,} requests per minute."
            )

    def _reserve_requests(self, key: ApiKey, rate_limit: int, minute: int) -> int:
        """The shared counter needs a write, so while the disk is full `rate_limit` applies per process instead."""
        try:
            return keys.reserve_requests(self._store, key, minute, max(1, rate_limit // _QUOTA_CHUNK_COUNT))
        except DiskFull:
            if self._local_grant_minutes.get(key.id) == minute:
                return 0
            self._local_grant_minutes[key.id] = minute
            return rate_limit
