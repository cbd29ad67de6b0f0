"""Health checks of the embedded services, and the decision that one must be killed and restarted."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from threading import Event, Thread

import httpx
import psutil

from edgewise import logging_config
from edgewise.config.settings import Settings
from edgewise.config.stack_record import ServiceState
from edgewise.errors import DatabaseFailed, DiskFull, EdgewiseError, Unavailable
from edgewise.storage.disk_space import DiskGuard

#: Raises `Unavailable` if its service is unhealthy.
type Probe = Callable[[], object]

#: How long a service may be unresponsive while idle, in multiples of `timeout_seconds`.
_IDLE_TIMEOUT_FACTOR = 3
#: How long a service may be unresponsive while it uses the CPU, in multiples of `timeout_seconds`.
_BUSY_TIMEOUT_FACTOR = 60
#: The fraction of one core from which an unresponsive service counts as slow instead of hung.
_BUSY_CPU_FRACTION = 0.05


def check_http(client: httpx.Client, url: str) -> None:
    """Raise `Unavailable` unless a GET of `url` succeeds."""
    try:
        client.get(url).raise_for_status()
    except httpx.HTTPError as error:
        raise Unavailable(f"The API did not become ready: {error}") from None


def create_neo4j_probe(connection: Settings, resources: ExitStack) -> Probe:
    """Return a probe that commits a write, or only reads while the disk is full. `resources` owns its driver."""
    from edgewise.storage.connection import GraphStore

    store = resources.enter_context(GraphStore(connection))

    def check_neo4j() -> None:
        try:
            store.run("registry/health/check_write")
        except DiskFull:
            store.run("migrations/get_schema_state")

    return check_neo4j


class HealthMonitor:
    """Checks one process in a thread, until `close` is called.

    Time is counted per check and capped, so that a suspended machine does not make a service look hung.

    Attributes:
        state: `starting`, `running`, `not responding` or `failed`.
        requires_restart: Whether the process has failed or is hung.
    """

    def __init__(self, pid: int, probe: Probe | None, timeout_seconds: float) -> None:
        self.state: ServiceState = "starting" if probe else "running"
        self.requires_restart = False
        self._process = psutil.Process(pid)
        self._probe = probe
        self._timeout_seconds = timeout_seconds
        self._closed = Event()
        Thread(target=self._monitor_process, daemon=True).start()

    def close(self) -> None:
        """Stop the checks."""
        self._closed.set()

    def _monitor_process(self) -> None:
        idle_seconds = unresponsive_seconds = previous_cpu_seconds = 0.0
        previous_time = time.monotonic()
        while not (self._closed.wait(self._timeout_seconds / 5) or self.requires_restart):
            # A stopped process needs no probe, which would take `timeout_seconds` to fail.
            _, is_stopped = self._inspect_processes()
            is_healthy = not is_stopped and self._run_probe()
            elapsed_seconds = min(time.monotonic() - previous_time, self._timeout_seconds)
            previous_time = time.monotonic()
            if is_healthy:
                self.state = "running"
                idle_seconds = unresponsive_seconds = 0.0
                continue
            cpu_seconds, is_stopped = self._inspect_processes()
            is_busy = (
                not is_stopped and cpu_seconds - previous_cpu_seconds > _BUSY_CPU_FRACTION * elapsed_seconds
            )
            previous_cpu_seconds = cpu_seconds
            idle_seconds = 0.0 if is_busy else idle_seconds + elapsed_seconds
            if self.state == "running":
                self.state = "not responding"
            # Recovery after a crash has no upper bound.
            if self.state != "starting":
                unresponsive_seconds += elapsed_seconds
            self.requires_restart = (
                self.state == "failed"
                or idle_seconds >= _IDLE_TIMEOUT_FACTOR * self._timeout_seconds
                or unresponsive_seconds >= _BUSY_TIMEOUT_FACTOR * self._timeout_seconds
            )

    def _run_probe(self) -> bool:
        try:
            if self._probe:
                self._probe()
        except DatabaseFailed:
            self.state = "failed"
            return False
        except Unavailable:
            return False
        except Exception as error:
            # The service responded. A restart would not fix, for example, a changed password.
            logging_config.write_log("warning", "A health check raised an error", cause=repr(error))
        return True

    def _inspect_processes(self) -> tuple[float, bool]:
        """Return the CPU seconds of the process and its descendants, and whether a signal has stopped any."""
        cpu_seconds = 0.0
        is_stopped = False
        with suppress(psutil.Error):
            for process in (self._process, *self._process.children(recursive=True)):
                with suppress(psutil.Error):
                    cpu_seconds += sum(process.cpu_times()[:4])
                    is_stopped |= process.status() == psutil.STATUS_STOPPED
        return cpu_seconds, is_stopped


def can_shut_down_neo4j(connection: Settings, has_started: bool) -> bool:
    """Return whether a clean shutdown is safe. After a panic, it corrupts the transaction log; SIGKILL does not."""
    from edgewise.storage.connection import GraphStore

    if not DiskGuard(connection).has_space():
        return False
    if not has_started:
        return True
    write_committed = Event()

    def check_write() -> None:
        with suppress(EdgewiseError), GraphStore(connection) as store:
            store.run("registry/health/check_write")
            write_committed.set()

    thread = Thread(target=check_write, daemon=True)
    thread.start()
    thread.join(connection.timeout_seconds)
    return write_committed.is_set()
