"""The entry point of the typed client, with the methods that do not belong to one catalog."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal, Self, Unpack

import polars as pl

from edgewise.client import frames
from edgewise.client.catalog import Catalog
from edgewise.client.jobs import WaitOptions, wait_for_job
from edgewise.client.transport import Transport, encode_path_segment
from edgewise.config.home import load_connection_settings
from edgewise.errors import Unavailable
from edgewise.schemas.limits import DEFAULT_RATE_LIMIT
from edgewise.schemas.responses import CreatedKey, Job, Key, Rights


class Client:
    """A thread-safe client of the Edgewise API. Methods raise the exceptions in `edgewise.errors`.

    Args:
        url: The API's URL. Defaults to EDGEWISE_URL, or else to that of the running embedded stack.
        key: The API key. Defaults to the key that is configured for `url`.
        retries: The maximum number of retries per request. Only safe retries are made.
        timeout: The timeout of each attempt, in seconds.
    """

    def __init__(
        self, url: str | None = None, key: str | None = None, *, retries: int = 5, timeout: float = 120
    ) -> None:
        settings = load_connection_settings()
        if url is not None and url.rstrip("/") != (settings.url or "").rstrip("/"):
            # A key that is configured for another URL must not be sent to this one.
            api_key = settings.api_key if settings.url is None else None
            settings = settings.model_copy(update={"url": url, "api_key": api_key})
        if key is not None:
            settings = settings.model_copy(update={"api_key": key.strip()})
        self._transport = Transport(settings, retries, timeout)
        self._send_request = self._transport.send_request

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Close all connections."""
        self._transport.close()

    def ready(self) -> bool:
        """Return whether the API, Neo4j, the broker and a worker are available. The request is not retried on 503."""
        try:
            return bool(self._send_request("GET", "/readyz", is_idempotent=False))
        except Unavailable:
            return False

    def catalog(self, name: str) -> Catalog:
        """Return a handle to the catalog `name`. The first write creates the catalog."""
        return Catalog(self._transport, name)

    def catalogs(self) -> list[str]:
        """Return the names of the catalogs that the API key can access."""
        return self._send_request("GET", "/v1/catalogs")["catalogs"]

    def models(self) -> dict[str, dict[str, Any]]:
        """Return the JSON Schema of each model's settings, by model name."""
        return self._send_request("GET", "/v1/models")["models"]

    def jobs(self, catalog: str | None = None, *, state: str | None = None, k: int = 20) -> list[Job]:
        """Return up to `k` jobs, newest first, optionally filtered by `catalog` and `state`."""
        jobs = self._send_request("GET", "/v1/jobs", catalog=catalog, state=state, k=k)["jobs"]
        return list(map(Job.model_validate, jobs))

    def job(self, id: str) -> Job:
        """Return the current state of a job."""
        return Job(**self._send_request("GET", f"/v1/jobs/{encode_path_segment(id)}"))

    def wait(self, id: str, **options: Unpack[WaitOptions]) -> Job:
        """Wait for a job to succeed, and return it.

        Raises:
            JobFailed: The job failed or was cancelled.
            JobTimeout: The job is unfinished after `timeout` seconds.
        """
        return wait_for_job(self._transport, id, **options)

    def cancel(self, id: str) -> Job:
        """Cancel a job, and return it."""
        return Job(**self._send_request("DELETE", f"/v1/jobs/{encode_path_segment(id)}"))

    def cypher(self, query: str, /, **parameters: Any) -> pl.DataFrame:
        """Run a read-only Cypher query, or a recipe by name. Warn if the API truncated the result."""
        response = self._send_request("POST", "/v1/cypher", {"query": query, "parameters": parameters})
        if response["truncated"]:
            warnings.warn(f"The result was truncated to {len(response['rows']):,} rows.", stacklevel=2)
        return frames.build_frame(response["columns"], response["rows"])

    def recipes(self) -> dict[str, str]:
        """Return the Cypher text of each recipe, by name."""
        return self._send_request("GET", "/v1/cypher/recipes")["recipes"]

    def rights(self) -> Rights:
        """Return the permissions of this client's API key."""
        return Rights(**self._send_request("GET", "/v1/key"))

    def create_key(
        self,
        name: str,
        *,
        scopes: Sequence[Literal["read", "write", "users", "metrics", "admin"]] = ("read",),
        catalogs: Sequence[str] | None = None,
        rate: int = DEFAULT_RATE_LIMIT,
    ) -> CreatedKey:
        """Create an API key.

        Args:
            name: A label for the key.
            scopes: The permitted kinds of operation.
            catalogs: The names of the accessible catalogs, or None for all.
            rate: The rate limit, in requests per minute.

        Returns:
            The key, including its secret in `key`, which cannot be retrieved later.
        """
        body = {"name": name, "scopes": scopes, "catalogs": catalogs, "rate": rate}
        return CreatedKey(**self._send_request("POST", "/v1/keys", body, is_idempotent=False))

    def keys(self) -> list[Key]:
        """Return the metadata of all API keys."""
        return list(map(Key.model_validate, self._send_request("GET", "/v1/keys")["keys"]))

    def revoke_key(self, id: str) -> Key:
        """Revoke an API key, and return its metadata."""
        return Key(**self._send_request("DELETE", f"/v1/keys/{encode_path_segment(id)}"))
