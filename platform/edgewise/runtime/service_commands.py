"""The command lines of the API and the workers, shared by the embedded stack and `edgewise serve`."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from edgewise.config.settings import load_settings
from edgewise.schemas.limits import API_REQUEST_LIMIT
from edgewise.storage import task_queue

#: How long the API continues to process in-flight requests after SIGTERM.
DRAIN_SECONDS = 15

#: Threads beyond `API_REQUEST_LIMIT`, for `/healthz` and for rejecting the requests above the limit.
_SPARE_API_THREADS = 64
#: BLAS and OpenMP threads busy-wait for each other. On a shared machine, that slows training tenfold and
#: takes CPU time from requests.
_SINGLE_THREAD_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
_SHORT_BUSY_WAIT_ENVIRONMENT = {"GOMP_SPINCOUNT": "3000", "OPENBLAS_THREAD_TIMEOUT": "16"}
#: Without transparent huge pages, training a large model spends a third of its time on page faults.
_HUGE_PAGES_ENVIRONMENT = {"THP_MEM_ALLOC_ENABLE": "1"}
_CELERY_COMMAND = (sys.executable, "-m", "celery", "--app=edgewise_workers.app", "--quiet")


@dataclass(frozen=True)
class ServiceCommand:
    """How to start one service.

    Attributes:
        command: The executable and its arguments.
        default_environment: Environment variables that apply unless the user has set them.
    """

    command: list[str]
    default_environment: dict[str, str] = field(default_factory=dict)

    def build_environment(self) -> dict[str, str]:
        """Return this process's environment, completed with the service's defaults."""
        return {
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "PYTHONWARNINGS": "ignore:You're running the worker",
            **self.default_environment,
            **os.environ,
        }


def build_api_command(
    host: str, port: int, metrics_directory: Path, process_count: int | None = None
) -> ServiceCommand:
    """Return the command of the API server.

    Args:
        host: The listen address.
        port: The listen port.
        metrics_directory: Where the processes share Prometheus metrics. It is created, or its old files deleted.
        process_count: The number of processes. Defaults to 2, or to 1 on a single core.
    """
    metrics_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    for stale_path in metrics_directory.glob("*.db"):
        stale_path.unlink()
    process_count = process_count or min(os.cpu_count() or 1, 2)
    command = [
        *(sys.executable, "-m", "granian", "--interface=wsgi", "--no-ws", "--respawn-failed-workers"),
        *(f"--host={host}", f"--port={port}", f"--workers={process_count}"),
        f"--blocking-threads={API_REQUEST_LIMIT + _SPARE_API_THREADS}",
        # Protocol detection has no timeout, so with HTTP/2 an idle connection would never be closed.
        *("--http=1", "--backpressure=1024", f"--workers-kill-timeout={DRAIN_SECONDS}"),
        *("--log-level=error", "--factory", "edgewise.api.app:create_app"),
    ]
    environment = _SINGLE_THREAD_ENVIRONMENT | {"PROMETHEUS_MULTIPROC_DIR": str(metrics_directory)}
    return ServiceCommand(command, environment)


def build_trainer_command(process_count: int | None = None) -> ServiceCommand:
    """Return the command of the training worker, which runs at a lower CPU priority than the API."""
    command = _build_worker_command(task_queue.TRAINING_QUEUE, f"--concurrency={process_count or 2}")
    # By default, numba writes its cache into the installed package. pip leaves those files on uninstall, and the
    # remaining directory then shadows an editable installation.
    numba_environment = {"NUMBA_CACHE_DIR": str(load_settings().cache / "numba")}
    environment = _SHORT_BUSY_WAIT_ENVIRONMENT | _HUGE_PAGES_ENVIRONMENT | numba_environment
    return ServiceCommand(["nice", "-n", "5", *command], environment)


def build_upkeep_command(thread_count: int | None = None) -> ServiceCommand:
    """Return the command of the worker that consumes the maintenance queue."""
    command = _build_worker_command(
        task_queue.MAINTENANCE_QUEUE, "--pool=threads", f"--concurrency={thread_count or 4}"
    )
    return ServiceCommand(command, _SINGLE_THREAD_ENVIRONMENT)


def build_beat_command() -> ServiceCommand:
    """Return the command of Celery's periodic task scheduler."""
    command = [*_CELERY_COMMAND, "beat", "--scheduler=celery.beat:Scheduler"]
    return ServiceCommand(command, _SINGLE_THREAD_ENVIRONMENT)


def _build_worker_command(queue_name: str, *pool_options: str) -> list[str]:
    return [
        *(*_CELERY_COMMAND, "worker", *pool_options),
        *(f"--queues={queue_name}", f"--hostname={queue_name}-{os.getpid()}@%h"),
        *("--without-gossip", "--without-mingle", "--without-heartbeat"),
    ]
