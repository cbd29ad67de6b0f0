"""Keeps slow clients and blocked handlers from occupying every thread of an API process."""

from collections.abc import Iterable
from queue import Empty, SimpleQueue
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.exceptions import HTTPException, RequestEntityTooLarge, RequestTimeout

from edgewise.errors import Unavailable

#: The key of the request's `BodyReader` in the WSGI environment. Absent if the request has no body.
BODY_READER = "edgewise.body_reader"
_CHUNK_BYTES = 2**16
_UNAUTHENTICATED_MAX_BYTES = 2**20
_UNAUTHENTICATED_TIMEOUT_SECONDS = 0.25


class ConcurrencyLimit:
    """A semaphore with a timeout, as a context manager. `SimpleQueue` is several times faster than `Semaphore`."""

    def __init__(self, limit: int, timeout_seconds: float) -> None:
        self._limit = limit
        self._timeout_seconds = timeout_seconds
        self._permits: SimpleQueue[None] = SimpleQueue()
        for _ in range(limit):
            self._permits.put(None)

    def __enter__(self) -> None:
        try:
            self._permits.get(timeout=self._timeout_seconds)
        except Empty:
            raise Unavailable(
                f"The API is overloaded: {self._limit} requests are in progress. This one was not processed."
            ) from None

    def __exit__(self, *error: object) -> None:
        self._permits.put(None)


class BodyReader:
    """granian's `wsgi.input` with a timeout, which its blocking `read` lacks.

    Until `set_authenticated` is called, the timeout is short and the size is limited to 1 MiB.
    """

    def __init__(
        self, stream: Any, content_length: int | None, unauthenticated_readers: ConcurrencyLimit
    ) -> None:
        self._content_length = content_length
        self._stream = stream
        self._unauthenticated_readers = unauthenticated_readers
        self._timeout_seconds: float | None = None
        self._byte_count = 0
        self._is_complete = False
        self._has_timed_out = False

    def set_authenticated(self, timeout_seconds: float) -> None:
        """Allow `timeout_seconds` for each 64 KiB of the body."""
        self._timeout_seconds = timeout_seconds

    def read(self, size: int = _CHUNK_BYTES) -> bytes:
        """Return up to `size` bytes, or none at the end of the body.

        Raises:
            RequestTimeout: The client did not send the data in time.
            RequestEntityTooLarge: The body of an unauthenticated request exceeds 1 MiB.
        """
        if self._is_complete:
            return b""
        if self._timeout_seconds is not None:
            return self._read_chunk(size, self._timeout_seconds)
        if self._byte_count > _UNAUTHENTICATED_MAX_BYTES:
            raise RequestEntityTooLarge
        with self._unauthenticated_readers:
            return self._read_chunk(size, _UNAUTHENTICATED_TIMEOUT_SECONDS)

    def drain(self) -> bool:
        """Discard the unread data within the unauthenticated limits, and return whether the body has ended."""
        self._timeout_seconds = None
        try:
            while not (self._is_complete or self._has_timed_out):
                self.read()
        except HTTPException, Unavailable:
            return False
        return self._is_complete

    def _read_chunk(self, size: int, timeout_seconds: float) -> bytes:
        results: SimpleQueue[bytes] = SimpleQueue()
        # The callback form that granian's gevent runtime uses. It returns None if the data was buffered.
        cancel_read = self._stream._read_cb(min(size, _CHUNK_BYTES), results.put)
        try:
            chunk = results.get(timeout=timeout_seconds)
        except Empty:
            cancel_read()
            self._has_timed_out = True
            raise RequestTimeout(f"The request body stalled for {timeout_seconds:g} s.") from None
        self._byte_count += len(chunk)
        self._is_complete = not chunk or self._byte_count == self._content_length
        return chunk


class BodyTimeoutMiddleware:
    """Reads request bodies through `BodyReader`, and sends each response in one piece."""

    def __init__(self, application: WSGIApplication, max_unauthenticated_readers: int) -> None:
        self._application = application
        self._unauthenticated_readers = ConcurrencyLimit(max_unauthenticated_readers, 0)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        content_length = (
            None if "HTTP_TRANSFER_ENCODING" in environ else int(environ.get("CONTENT_LENGTH", 0))
        )
        if content_length == 0:
            return _collect_chunks(self._application(environ, start_response))
        reader = BodyReader(environ["wsgi.input"], content_length, self._unauthenticated_readers)
        environ["wsgi.input"] = environ[BODY_READER] = reader

        def drain_and_start_response(status: str, headers: list[tuple[str, str]], *error: Any) -> Any:
            # granian closes a connection whose request body is unread, so the client must not reuse it.
            return start_response(status, headers if reader.drain() else [*headers, ("Connection", "close")])

        return _collect_chunks(self._application(environ, drain_and_start_response))


def _collect_chunks(response: Iterable[bytes]) -> list[bytes]:
    """granian sends a list from its own runtime, so a client that does not read blocks no Python thread."""
    try:
        return list(response)
    finally:
        if close := getattr(response, "close", None):
            close()
