"""Sends Celery tasks by name, so that the platform does not import the workers' code."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from edgewise.config.settings import NOT_RUNNING_MESSAGE, Settings
from edgewise.errors import Unavailable

if TYPE_CHECKING:
    from celery import Celery
    from kombu.connection import Connection

TRAINING_QUEUE = "edgewise.long"
MAINTENANCE_QUEUE = "edgewise.short"
RUN_JOB_TASK = "edgewise.run_job"
REFRESH_TASK = "edgewise.refresh"
TICK_TASK = "edgewise.tick"
_TICK_INTERVAL_SECONDS = 5


def _get_socket_timeout(settings: Settings) -> float:
    """Return the socket timeout in seconds. It is at least 2 s, because a worker's blocking pop takes 1 s."""
    return max(2, settings.timeout_seconds / 2)


def create_celery_app(settings: Settings) -> Celery:
    """Return a Celery application with the broker, scheduler and worker configuration, and without tasks."""
    from celery import Celery

    app = Celery("edgewise", set_as_current=False)
    app.conf.update(
        # These two take precedence over Celery's own CELERY_BROKER_URL variable; `broker_url` does not.
        broker_read_url=settings.broker_url,
        broker_write_url=settings.broker_url,
        # Without TLS options, Kombu accepts any certificate. `ssl_*` parameters of the URL replace these.
        broker_use_ssl=(settings.broker_url or "").lower().startswith("rediss:")
        and {"ssl_cert_reqs": "required", "ssl_check_hostname": True},
        broker_transport_options={
            "socket_connect_timeout": _get_socket_timeout(settings),
            "socket_timeout": _get_socket_timeout(settings),
        },
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        task_ignore_result=True,
        beat_schedule={
            TICK_TASK: {
                "task": TICK_TASK,
                "schedule": _TICK_INTERVAL_SECONDS,
                "options": {"queue": MAINTENANCE_QUEUE, "expires": _TICK_INTERVAL_SECONDS},
            }
        },
        worker_redirect_stdouts=False,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
        # A forked child hangs if its parent ever ran a tensor operation.
        worker_pool_start_method="spawn",
        worker_proc_alive_timeout=60,
        # In KiB. A process is replaced after a large training job, which releases its memory.
        worker_max_memory_per_child=1_500_000,
    )
    return app


class TaskQueue:
    """A client of the broker. Its methods raise `Unavailable` if the broker does not respond."""

    def __init__(self, settings: Settings) -> None:
        if settings.broker_url is None:
            raise Unavailable(NOT_RUNNING_MESSAGE)
        self._app = create_celery_app(settings)
        self._socket_timeout = _get_socket_timeout(settings)
        #: After a timeout, calls fail at once until this `time.monotonic()`, instead of each waiting again.
        self._retry_time = 0.0

    def ping(self) -> None:
        """Check that the broker accepts a connection."""
        with self._open_connection():
            pass

    def is_idle(self) -> bool:
        """Return whether the maintenance queue is empty."""
        with self._open_connection() as connection:
            return not connection.default_channel.queue_declare(MAINTENANCE_QUEUE).message_count

    def send_job(self, job_id: str, kind: str) -> None:
        """Enqueue a stored job on the queue for its `kind`."""
        self._send_task(RUN_JOB_TASK, job_id, TRAINING_QUEUE if kind == "train" else MAINTENANCE_QUEUE)

    def send_refresh(self, catalog_name: str) -> None:
        """Enqueue a refresh, ignoring a broker outage: the periodic task also finds changed items."""
        with suppress(Unavailable):
            self._send_task(REFRESH_TASK, catalog_name, MAINTENANCE_QUEUE)

    def _send_task(self, task_name: str, argument: str, queue_name: str) -> None:
        with self._open_connection() as connection:
            self._app.send_task(task_name, [argument], queue=queue_name, connection=connection, retry=False)

    @contextmanager
    def _open_connection(self) -> Iterator[Connection]:
        from kombu.exceptions import OperationalError

        with self._app.connection_for_write() as connection:
            start_time = time.monotonic()
            if start_time < self._retry_time:
                raise Unavailable(
                    f"The broker at {connection.host} does not respond: the last call timed out."
                )
            try:
                yield connection.ensure_connection(max_retries=0)
            except (OperationalError, *connection.connection_errors, *connection.channel_errors) as error:
                now = time.monotonic()
                if now - start_time >= self._socket_timeout:
                    self._retry_time = now + self._socket_timeout
                raise Unavailable(f"The broker at {connection.host} does not respond: {error}") from None
