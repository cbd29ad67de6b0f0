"""HTTP requests to the API, with retries and error mapping.

The CLI imports this module at startup, so it must not import NumPy, Polars or other slow packages.
"""

import time
from collections.abc import Iterator
from itertools import count
from random import uniform
from typing import Any
from urllib.parse import quote
from uuid import uuid4

import httpx
from pydantic_core import to_json

from edgewise.config.settings import NOT_RUNNING_MESSAGE, Settings
from edgewise.errors import EdgewiseError, InvalidInput, Unavailable

UNFINISHED_JOB_STATES = ("queued", "running")

_INITIAL_BACKOFF_SECONDS = 0.25
_MAX_BACKOFF_SECONDS = 60
_JOB_POLL_INTERVAL_SECONDS = 0.2
#: These occur before the request is sent, so a retry is always safe.
_CONNECTION_ERRORS = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_TRANSIENT_STATUS_CODES = (502, 503, 504)
_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")


def encode_path_segment(name: str) -> str:
    """Percent-encode `name` as one URL path segment.

    Raises:
        InvalidInput: `name` is empty or a relative path segment.
    """
    if name in ("", ".", ".."):
        raise InvalidInput(f"{name!r} is not a valid name or id.")
    return quote(name, safe="")


class Transport:
    """A thread-safe connection pool that sends authenticated JSON requests.

    Args:
        settings: Provides `url` and `api_key`.
        retries: The maximum number of retries per request.
        timeout: The timeout of each attempt, in seconds.

    Raises:
        Unavailable: `settings.url` is not set.
        InvalidInput: `settings.url` is malformed.
    """

    def __init__(self, settings: Settings, retries: int = 0, timeout: float = 120) -> None:
        if settings.url is None:
            raise Unavailable(NOT_RUNNING_MESSAGE)
        if not settings.url.startswith(("http://", "https://")):
            raise InvalidInput("EDGEWISE_URL must start with http:// or https://.")
        try:
            is_loopback = httpx.URL(settings.url).host in _LOOPBACK_HOSTS
        except httpx.InvalidURL:
            raise InvalidInput("EDGEWISE_URL must have the form http://host:8000.") from None
        # None defers loading the CA certificates until a connection needs them.
        verify: Any = settings.url.startswith("https://") or None
        headers = {"Content-Type": "application/json"}
        if settings.api_key:
            headers["Authorization"] = f"Bearer {settings.api_key}"
        self._max_retries = retries
        self._http_client = httpx.Client(
            base_url=settings.url,
            headers=headers,
            timeout=httpx.Timeout(timeout, connect=5),
            # The API key of a local stack must not be sent through a proxy.
            trust_env=not is_loopback,
            verify=verify,
        )

    def close(self) -> None:
        """Close all connections."""
        self._http_client.close()

    def send_request(
        self, method: str, path: str, body: Any = None, *, is_idempotent: bool = True, **query: Any
    ) -> Any:
        """Send a request, retrying with exponential backoff where that is safe.

        Args:
            method: The HTTP method.
            path: The path relative to the API's URL.
            body: The value to send as JSON, or None for no body.
            is_idempotent: If False, the request is retried only if the API cannot have processed it.
            **query: Query parameters. None values are omitted.

        Returns:
            The decoded JSON response.

        Raises:
            EdgewiseError: The subclass that corresponds to the last attempt's failure.
        """
        # httpx would omit an empty list, so it is sent as `name=`.
        parameters = {
            name: "" if value in ([], ()) else value for name, value in query.items() if value is not None
        }
        content = None if body is None else to_json(body)
        # All attempts share the idempotency key, so the API stores events and impressions once.
        headers = {"Idempotency-Key": uuid4().hex} if method == "POST" else None
        for attempt in count():
            backoff_seconds = _INITIAL_BACKOFF_SECONDS * 2 ** min(attempt, 5) * uniform(1, 1.5)
            try:
                response = self._http_client.request(
                    method, path, params=parameters, content=content, headers=headers
                )
            except httpx.InvalidURL:
                raise InvalidInput("The request URL is over 64 KB. Pass shorter lists.") from None
            except httpx.TransportError as cause:
                can_retry = is_idempotent or isinstance(cause, _CONNECTION_ERRORS)
                hint = "Run `edgewise status`." if can_retry else "Check whether the request took effect."
                error: EdgewiseError = Unavailable(
                    f"The API at {self._http_client.base_url} does not respond. {hint}"
                )
            else:
                if response.is_success:
                    return _decode_response(response)
                is_transient = response.status_code in _TRANSIENT_STATUS_CODES
                can_retry = response.status_code == 429 or (is_transient and is_idempotent)
                error = _build_error(response)
                retry_after = response.headers.get("retry-after", "")
                if retry_after.isdecimal():
                    backoff_seconds = int(retry_after) + uniform(0, _INITIAL_BACKOFF_SECONDS)
            if attempt >= self._max_retries or not can_retry:
                break
            time.sleep(min(backoff_seconds, _MAX_BACKOFF_SECONDS))
        raise error

    def send_catalog_request(
        self, catalog_name: str, method: str, route: str, body: Any = None, **query: Any
    ) -> Any:
        """Call `send_request` with `route` relative to `/v1/catalogs/{catalog_name}`."""
        return self.send_request(
            method, f"/v1/catalogs/{encode_path_segment(catalog_name)}{route}", body, **query
        )

    def poll_job(self, job_id: str) -> Iterator[dict[str, Any]]:
        """Poll a job and yield each JSON response. The last one describes the finished job."""
        while True:
            job = self.send_request("GET", f"/v1/jobs/{encode_path_segment(job_id)}")
            yield job
            if job["state"] not in UNFINISHED_JOB_STATES:
                return
            time.sleep(_JOB_POLL_INTERVAL_SECONDS)


def _decode_response(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise Unavailable(
            f"The server at {response.url.netloc.decode()} is not an Edgewise API: its response is not JSON."
        ) from None


def _build_error(response: httpx.Response) -> EdgewiseError:
    if response.headers.get("content-type") == "application/problem+json":
        message = response.json()["detail"]
    else:
        message = f"The API returned HTTP {response.status_code}."
    # Where classes share a status, the one that is defined first takes precedence.
    classes_by_status = {subclass.status: subclass for subclass in reversed(EdgewiseError.__subclasses__())}
    classes_by_status |= {
        400: InvalidInput,
        413: InvalidInput,
        500: EdgewiseError,
        502: Unavailable,
        504: Unavailable,
    }
    return classes_by_status.get(response.status_code, EdgewiseError)(message)
