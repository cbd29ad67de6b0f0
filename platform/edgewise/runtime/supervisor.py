"""The process supervisor of an embedded stack: starts its services, restarts unhealthy ones and stops them."""

import fcntl
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from functools import partial
from threading import Event
from typing import cast

import httpx

from edgewise.config.home import CONNECTION_SETTINGS, HomeDirectory
from edgewise.config.settings import Settings, load_settings
from edgewise.config.stack_record import ConnectionSettings, ServiceState, StackRecord
from edgewise.errors import Conflict, EdgewiseError, Unavailable
from edgewise.runtime import probes, processes
from edgewise.runtime.stack_plan import build_stack_plan
from edgewise.storage.disk_space import DiskGuard
from edgewise.storage.task_queue import TaskQueue

_STARTUP_TIMEOUT_SECONDS = 300
_RESTART_DELAY_SECONDS = 3
_SUPERVISION_INTERVAL_SECONDS = 0.5
#: These start last: requests do not need them, they would slow the other services' startup, and jobs are queued.
_WORKER_SERVICES = ("upkeep", "trainer", "beat")
#: Services run in the home directory, where they would not find the user's edgewise.toml.
_INHERITED_SETTINGS = {"home", "timeout_seconds", "disk_reserve_mb", "neo4j_data_directory"}


class Supervisor:
    """Runs the services of one home directory as child processes.

    Args:
        settings: The user's settings.
        api_port: A fixed port for the API, or None to choose one.
    """

    def __init__(self, settings: Settings, api_port: int | None) -> None:
        self._settings = settings
        self._api_port = api_port
        self._home = HomeDirectory(settings.home)
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._record = StackRecord(
            boot=processes.get_boot_id(),
            supervisor=processes.get_process_identity(os.getpid()),
            services={},
            connection={},
            ready=False,
        )
        self._stop_requested = Event()
        #: The `time.monotonic()` from which each killed or exited service may start again.
        self._restart_times: dict[str, float] = {}

    def run(self, on_ready: Callable[[Settings], None] = lambda connection: None) -> None:
        """Run the stack until SIGINT, SIGTERM or SIGHUP, then stop all services.

        Args:
            on_ready: Called with the connection settings once the API is ready.

        Raises:
            Conflict: Another supervisor holds the home's lock.
            Unavailable: A service failed to start.
        """
        self._home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self._home.path / "up.lock").open("w") as lock_file:
            try:
                fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Conflict(
                    f"Edgewise is already starting, running or stopping in {self._home.path}."
                ) from None
            processes.stop_services(self._home)
            DiskGuard(self._settings, self._home.path).require_space(use_reserve=True)
            self._plan = build_stack_plan(self._settings, self._api_port)
            self._install_signal_handlers()
            # The reaper inherits the lock, so that no new stack starts while it cleans up after a crash.
            with subprocess.Popen(
                [sys.executable, "-m", processes.__name__, str(self._home.path)],
                stdin=subprocess.PIPE,
                pass_fds=[lock_file.fileno()],
                start_new_session=True,
                cwd=self._home.path,
            ):
                try:
                    self._start_stack()
                    if not self._stop_requested.is_set():
                        on_ready(self._plan.connection)
                        self._supervise_services()
                finally:
                    processes.stop_services(self._home)

    def _install_signal_handlers(self) -> None:
        signal_numbers = [signal.SIGINT, signal.SIGTERM]
        # SIGHUP stays ignored under nohup.
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal_numbers.append(signal.SIGHUP)
        for signal_number in signal_numbers:
            signal.signal(signal_number, lambda *_: self._stop_requested.set())

    def _start_stack(self) -> None:
        connection = self._plan.connection
        self._record["connection"] = cast(
            ConnectionSettings, connection.model_dump(include=set(CONNECTION_SETTINGS), exclude_none=True)
        )
        self._start_remaining_services(excluded_names=_WORKER_SERVICES)
        # These slow imports run while Neo4j starts.
        from edgewise.runtime.owner_key import register_owner_key
        from edgewise.storage import migrations
        from edgewise.storage.connection import GraphStore
        from edgewise.storage.registry import jobs

        with GraphStore(connection) as store:

            def record_owner_key() -> None:
                api_key = register_owner_key(store, self._home, self._settings.api_key)
                self._record["connection"]["api_key"] = api_key

            # An external server is expected to be running already, so connecting to it is not retried.
            self._run_startup_step(TaskQueue(connection).ping, should_retry="broker" in self._children)
            self._run_startup_step(
                partial(migrations.migrate_schema, store), should_retry="neo4j" in self._children
            )
            self._run_startup_step(record_owner_key)
            # With a new database, the API is not ready until a worker has registered its trainers.
            if not (self._stop_requested.is_set() or jobs.get_trainer_schemas(store)):
                self._start_remaining_services()
        with httpx.Client(trust_env=False) as http_client:
            self._run_startup_step(partial(probes.check_http, http_client, f"{connection.url}/readyz"))
        self._start_remaining_services()
        self._record["ready"] = not self._stop_requested.is_set()
        self._home.write_stack_record(self._record)

    def _start_remaining_services(self, excluded_names: Collection[str] = ()) -> None:
        for name in self._plan.services:
            if name not in excluded_names and name not in self._children:
                self._start_service(name)

    def _start_service(self, name: str) -> None:
        service = self._plan.services[name]
        with self._home.get_log_path(name).open("ab") as log_file:
            self._children[name] = subprocess.Popen(
                service.command,
                env=service.build_environment() | self._export_settings(),
                cwd=self._home.path,
                stdin=subprocess.DEVNULL,
                stdout=log_file,
                stderr=log_file,
                start_new_session=True,
                umask=0o077,
            )
        self._record["services"][name] = processes.get_process_identity(self._children[name].pid)
        self._save_record()

    def _export_settings(self) -> dict[str, str]:
        """Return the `EDGEWISE_*` environment variables of the services."""
        values = self._settings.model_dump(include=_INHERITED_SETTINGS, exclude_none=True)
        values.update(self._record["connection"])
        external_connections = self._settings.model_dump(include={"connections"}, exclude_none=True)
        values["connections"] = json.dumps(external_connections["connections"])
        return {f"EDGEWISE_{name.upper()}": str(value) for name, value in values.items()}

    def _save_record(self) -> None:
        try:
            self._home.write_stack_record(self._record)
        except OSError:
            # On a full disk, overwriting in place succeeds, because the record fits in its allocated block.
            path = self._home.stack_record_path
            with suppress(OSError), path.open("r+") as file:
                file.write(json.dumps(self._record).ljust(path.stat().st_size))

    def _run_startup_step(self, step: Callable[[], object], should_retry: bool = True) -> None:
        """Call `step` until it no longer raises `Unavailable`, a service exits or a stop is requested."""
        deadline = time.monotonic() + _STARTUP_TIMEOUT_SECONDS
        while not self._stop_requested.is_set():
            for name, child in self._children.items():
                if child.poll() is not None:
                    raise Unavailable(
                        f"The {name} service exited with status {child.returncode} during startup. "
                        f"See {self._home.get_log_path(name)}"
                    )
            try:
                step()
                return
            except Unavailable:
                if not should_retry or time.monotonic() > deadline:
                    raise
            self._stop_requested.wait(0.1)

    def _supervise_services(self) -> None:
        """Restart each service that exits, fails or hangs, and record its state for `edgewise status`."""
        with ExitStack() as resources:
            self._probes = self._create_probes(resources)
            self._monitors = {name: self._create_monitor(name) for name in self._children}
            for monitor in self._monitors.values():
                monitor.state = "running"
            resources.callback(self._close_monitors)
            self._disk_guard = DiskGuard(self._plan.connection)
            while not self._stop_requested.wait(_SUPERVISION_INTERVAL_SECONDS):
                states = {name: self._supervise_service(name) for name in self._plan.services}
                if states != self._record.get("states"):
                    self._record["states"] = states
                    self._save_record()

    def _create_probes(self, resources: ExitStack) -> dict[str, probes.Probe]:
        connection = self._plan.connection
        http_client = httpx.Client(trust_env=False, timeout=connection.timeout_seconds)
        resources.enter_context(http_client)
        return {
            "neo4j": probes.create_neo4j_probe(connection, resources),
            "broker": TaskQueue(connection).ping,
            "api": partial(probes.check_http, http_client, f"{connection.url}/healthz"),
        }

    def _create_monitor(self, name: str) -> probes.HealthMonitor:
        return probes.HealthMonitor(
            self._children[name].pid, self._probes.get(name), self._settings.timeout_seconds
        )

    def _close_monitors(self) -> None:
        for monitor in self._monitors.values():
            monitor.close()

    def _supervise_service(self, name: str) -> ServiceState:
        """Kill or restart the service if that is due, and return its state."""
        self._home.rotate_log(name)
        child = self._children[name]
        monitor = self._monitors[name]
        if name not in self._restart_times:
            if child.poll() is not None:
                self._schedule_restart(name, cause="stopped")
            elif monitor.requires_restart:
                self._schedule_restart(name, cause="failed" if monitor.state == "failed" else "hung")
            else:
                return monitor.state
        if name == "neo4j" and not self._disk_guard.has_space(use_reserve=True):
            return "waiting for disk space"
        if child.poll() is not None and time.monotonic() >= self._restart_times[name]:
            self._restart_service(name)
        return "restarting"

    def _schedule_restart(self, name: str, cause: str) -> None:
        self._monitors[name].close()
        # Never SIGTERM: a hung process ignores it, and after a panic it corrupts Neo4j's transaction log.
        processes.signal_process_group(self._record["services"][name], signal.SIGKILL)
        self._restart_times[name] = time.monotonic() + _RESTART_DELAY_SECONDS
        _print_message(f"The {name} service {cause} and will restart. See {self._home.get_log_path(name)}")

    def _restart_service(self, name: str) -> None:
        try:
            self._start_service(name)
        except OSError as error:
            _print_message(f"The {name} service could not start: {error}")
            self._restart_times[name] = time.monotonic() + _RESTART_DELAY_SECONDS
        else:
            self._monitors[name] = self._create_monitor(name)
            del self._restart_times[name]


def _print_message(message: str) -> None:
    """Write a line to standard output without buffering, ignoring a full disk or a closed terminal."""
    with suppress(OSError):
        os.write(1, f"{message}\n".encode())


if __name__ == "__main__":
    try:
        Supervisor(load_settings(), api_port=int(sys.argv[1]) or None).run()
    except (EdgewiseError, OSError) as error:
        sys.exit(str(error))
