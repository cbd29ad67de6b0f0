"""Identification and termination of the process groups of an embedded stack.

Run as `python -m edgewise.runtime.processes HOME`, this module is the reaper: it stops all services when the
supervisor exits.
"""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from edgewise.config.home import HomeDirectory
from edgewise.config.settings import Settings
from edgewise.config.stack_record import ProcessIdentity, StackRecord
from edgewise.runtime.service_commands import DRAIN_SECONDS

#: The time between SIGTERM and SIGKILL. It is short for the trainer, which would otherwise finish its job
#: first; the job is dispatched again when its lease expires.
_GRACE_PERIOD_SECONDS = {"neo4j": 60.0, "trainer": 0.5, "beat": 0.5, "api": DRAIN_SECONDS + 1.0}
_DEFAULT_GRACE_PERIOD_SECONDS = 4.0
_START_TIME_TOLERANCE_SECONDS = 1.5
#: These stop last, so that the API can complete its requests.
_BACKING_SERVICES = ("neo4j", "broker")


def get_boot_id() -> str:
    """Return an id of the current system boot. Process identities from another boot are invalid."""
    boot_id_path = Path("/proc/sys/kernel/random/boot_id")
    return boot_id_path.read_text().strip() if boot_id_path.exists() else str(psutil.boot_time())


def is_from_current_boot(record: StackRecord) -> bool:
    """Return whether the process identities in `record` belong to the current system boot."""
    return record.get("boot") == get_boot_id()


def get_process_identity(pid: int) -> ProcessIdentity:
    """Return the identity of a process. Its start time is relative to boot, since the wall clock can change."""
    return pid, psutil.Process(pid).create_time() - psutil.boot_time()


def _is_pid_reused(identity: ProcessIdentity) -> bool:
    pid, recorded_start_time = identity
    _, start_time = get_process_identity(pid)
    return abs(start_time - recorded_start_time) >= _START_TIME_TOLERANCE_SECONDS


def get_process_status(identity: ProcessIdentity) -> str | None:
    """Return the `psutil.STATUS_*` value of a process, or None if it has exited."""
    pid, _ = identity
    try:
        if _is_pid_reused(identity):
            return None
        status = psutil.Process(pid).status()
    except psutil.Error:
        return None
    return None if status == psutil.STATUS_ZOMBIE else status


def is_process_alive(identity: ProcessIdentity) -> bool:
    """Return whether a process exists and is not a zombie."""
    return get_process_status(identity) is not None


def signal_process_group(leader: ProcessIdentity, signal_number: int) -> None:
    """Send a signal to a process group, unless an unrelated process has reused the leader's pid.

    The leader may have exited: a group outlives its leader, and its id is not reused while it has members.
    """
    with suppress(psutil.NoSuchProcess):
        if _is_pid_reused(leader):
            return
    group_id, _ = leader
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group_id, signal_number)


def stop_services(home: HomeDirectory) -> None:
    """Stop all services in the home's stack record, and delete the record."""
    record = home.read_stack_record()
    if record and is_from_current_boot(record):
        service_names = list(record["services"])
        _terminate_services(home, record, [name for name in service_names if name not in _BACKING_SERVICES])
        _terminate_services(home, record, [name for name in service_names if name in _BACKING_SERVICES])
    home.stack_record_path.unlink(missing_ok=True)


def _terminate_services(home: HomeDirectory, record: StackRecord, service_names: list[str]) -> None:
    """Send SIGTERM to the services, then SIGKILL to each process group once its leader exits or times out."""
    leaders = record["services"]
    for name in service_names:
        requires_kill = (
            name == "neo4j" and is_process_alive(leaders[name]) and not _is_neo4j_shutdown_safe(home, record)
        )
        signal_process_group(leaders[name], signal.SIGKILL if requires_kill else signal.SIGTERM)
    start_time = time.monotonic()
    for name in sorted(service_names, key=_get_grace_period):
        deadline = start_time + _get_grace_period(name)
        while is_process_alive(leaders[name]) and time.monotonic() < deadline:
            time.sleep(0.02)
        signal_process_group(leaders[name], signal.SIGKILL)


def _get_grace_period(service_name: str) -> float:
    return _GRACE_PERIOD_SECONDS.get(service_name, _DEFAULT_GRACE_PERIOD_SECONDS)


def _is_neo4j_shutdown_safe(home: HomeDirectory, record: StackRecord) -> bool:
    from edgewise.runtime.probes import can_shut_down_neo4j

    return can_shut_down_neo4j(Settings(home=home.path, **record["connection"]), record["ready"])


if __name__ == "__main__":
    # The supervisor holds the write end of this pipe, so the read returns even if the supervisor is killed.
    sys.stdin.read()
    stop_services(HomeDirectory(Path(sys.argv[1])))
