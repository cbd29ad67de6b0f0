"""A client-side timeout for calls to a Neo4j server that has stopped responding.

A query may legitimately run for hours, so the timeout applies to the server instead of the query. While a call is
slow, a thread pings the server on a separate connection. If the pings get no response, it closes the sockets of the
calls in progress, and new calls fail at once until a ping succeeds. The same thread enforces the deadline of a
single query, for which Neo4j has no timeout inside a transaction.
"""

import logging
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock, Thread
from typing import Any, Self

from neo4j import Driver, Session, exceptions

# The driver would also print each connection error that is raised to the caller.
logging.getLogger("neo4j").addHandler(logging.NullHandler())
logging.getLogger("neo4j.io").setLevel(logging.CRITICAL)


class LivenessMonitor:
    """Aborts the registered sessions within `timeout_seconds` of the server's last response.

    Attributes:
        sessions: The `time.monotonic()` start of each call in progress. Callers add and remove their entries.
        has_response: Callers set it after each successful call, which counts as a successful ping.
        is_unresponsive: Whether the timeout has expired, with no successful ping since.
    """

    def __init__(self, create_driver: Callable[..., Driver], timeout_seconds: float) -> None:
        self.sessions: dict[Session, float] = {}
        self.has_response = False
        self.is_unresponsive = False
        self._create_driver = create_driver
        self._timeout_seconds = timeout_seconds
        self._deadlines: dict[Session, float] = {}
        self._deadlines_lock = Lock()
        self._closed = Event()
        Thread(target=self._monitor_sessions, name="neo4j-liveness", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the monitoring thread."""
        self._closed.set()

    @contextmanager
    def enforce_deadline(self, session: Session, deadline: float) -> Iterator[None]:
        """Abort `session` if the `with` block is still running at `deadline`, a `time.monotonic()` value.

        Raises:
            TimeoutError: The session was aborted, so Neo4j rolls back its transaction.
        """
        with self._deadlines_lock:
            self._deadlines[session] = deadline
        try:
            yield
        finally:
            with self._deadlines_lock:
                was_aborted = self._deadlines.pop(session, None) is None
            if was_aborted:
                raise TimeoutError

    def _abort_overdue_sessions(self) -> None:
        with self._deadlines_lock:
            for session, deadline in list(self._deadlines.items()):
                if deadline <= time.monotonic():
                    del self._deadlines[session]
                    _abort_session(session)

    def _monitor_sessions(self) -> None:
        interval = self._timeout_seconds / 40
        ping_timeout = self._timeout_seconds * 0.4
        unresponsive_seconds = 0.0
        with self._create_driver(
            connection_timeout=ping_timeout, connection_acquisition_timeout=ping_timeout
        ) as driver:
            while not self._closed.wait(interval):
                self._abort_overdue_sessions()
                start = time.monotonic()
                had_response = self.has_response
                self.has_response = False
                is_slow = start - min(self.sessions.copy().values(), default=start) > 2 * interval
                needs_ping = (is_slow or self.is_unresponsive) and not had_response
                if not needs_ping or _ping_server(driver) or self.has_response:
                    unresponsive_seconds = 0.0
                    self.is_unresponsive = False
                    continue
                # The cap makes two failed pings necessary, even if this process was suspended during one.
                unresponsive_seconds += min(time.monotonic() - start, ping_timeout) + interval
                if unresponsive_seconds >= 2 * ping_timeout:
                    self.is_unresponsive = True
                    for session in self.sessions.copy():
                        _abort_session(session)


def _ping_server(driver: Driver) -> bool:
    try:
        driver.verify_connectivity()
    except exceptions.Neo4jError:
        return True
    except Exception:
        # The driver raises undocumented types for a timeout during the handshake.
        return False
    return True


def _abort_session(session: Any) -> None:
    """Wake the thread that is blocked on the session's socket. The synchronous driver has no public cancellation."""
    # A session that is still connecting has no socket; `connection_acquisition_timeout` applies to it.
    with suppress(AttributeError, OSError):
        socket.socket.shutdown(session._connection.socket._socket, socket.SHUT_RDWR)
