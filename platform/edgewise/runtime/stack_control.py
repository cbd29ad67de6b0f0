"""Starts, inspects and stops an embedded stack from outside its supervisor process."""

import os
import signal
import subprocess
import sys
import time
from typing import NamedTuple

import psutil

from edgewise.config.home import HomeDirectory
from edgewise.config.settings import Settings
from edgewise.config.stack_record import ServiceState, StackRecord
from edgewise.errors import Unavailable
from edgewise.runtime import neo4j_server, processes
from edgewise.runtime.stack_plan import is_server_embedded
from edgewise.storage.disk_space import DiskGuard

_POLL_INTERVAL_SECONDS = 0.05


class ServiceStatus(NamedTuple):
    """One row of `edgewise status`."""

    name: str
    state: ServiceState
    pid: int


def get_running_stack(home: HomeDirectory) -> StackRecord | None:
    """Return the home's stack record, or None if its supervisor is not running."""
    record = home.read_stack_record()
    if record and processes.is_from_current_boot(record) and processes.is_process_alive(record["supervisor"]):
        return record
    return None


def list_service_statuses(home: HomeDirectory) -> list[ServiceStatus]:
    """Return the status of each service, or an empty list if the stack is not running."""
    record = get_running_stack(home)
    if record is None:
        return []
    statuses = []
    for name, identity in record["services"].items():
        state = record.get("states", {}).get(name, "running")
        # The process may have exited or been suspended since the supervisor's last check.
        if state == "running":
            match processes.get_process_status(identity):
                case None:
                    state = "stopped"
                case psutil.STATUS_STOPPED:
                    state = "not responding"
        statuses.append(ServiceStatus(name, state, pid=identity[0]))
    return statuses


def start_detached_stack(settings: Settings, api_port: int | None = None) -> StackRecord:
    """Start the stack in the background unless it is already running, and wait until it is ready.

    Args:
        settings: The user's settings.
        api_port: A fixed port for the API, or None to choose one.

    Raises:
        Unavailable: The stack exited during startup.
    """
    home = HomeDirectory(settings.home)
    if get_running_stack(home):
        return _wait_for_running_stack(home)
    if is_server_embedded(settings, "neo4j_uri"):
        # The download happens in this process, so that its progress bar is visible.
        neo4j_server.fetch_jars(settings)
    log_path = home.get_log_path("supervisor")
    with log_path.open("wb") as log_file:
        # On a full disk, the supervisor could not write this error to its log.
        DiskGuard(settings, home.path).require_space(use_reserve=True)
        supervisor = subprocess.Popen(
            [sys.executable, "-P", "-m", "edgewise.runtime.supervisor", str(api_port or 0)],
            stdin=subprocess.DEVNULL,
            stdout=log_file,
            stderr=log_file,
            start_new_session=True,
        )
    try:
        while True:
            record = get_running_stack(home)
            if record and record["ready"]:
                return record
            if supervisor.poll() is not None:
                log_lines = log_path.read_text().splitlines()
                raise Unavailable(log_lines[-1] if log_lines else "Edgewise was stopped during startup.")
            time.sleep(_POLL_INTERVAL_SECONDS)
    except KeyboardInterrupt:
        supervisor.terminate()
        supervisor.wait()
        raise


def _wait_for_running_stack(home: HomeDirectory) -> StackRecord:
    """Wait until a stack that another process started is ready."""
    while record := get_running_stack(home):
        if record["ready"]:
            return record
        time.sleep(_POLL_INTERVAL_SECONDS)
    raise Unavailable(f"Edgewise stopped during startup. See {home.get_log_path('supervisor').parent}")


def stop_stack(home: HomeDirectory) -> bool:
    """Stop the supervisor and all services, and return whether the home had a stack record."""
    had_record = home.read_stack_record() is not None
    if record := get_running_stack(home):
        supervisor_pid, _ = record["supervisor"]
        os.kill(supervisor_pid, signal.SIGTERM)
        while processes.is_process_alive(record["supervisor"]):
            time.sleep(_POLL_INTERVAL_SECONDS)
    processes.stop_services(home)
    return had_record
