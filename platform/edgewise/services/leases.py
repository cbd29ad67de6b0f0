"""Renews the lease of a running job and records its outcome, in a worker or in the CLI process."""

import logging
from contextlib import suppress
from threading import Event, Thread
from typing import Any, Self

from edgewise.errors import EdgewiseError, Unavailable
from edgewise.storage.connection import GraphStore
from edgewise.storage.registry.jobs import JobLease, LeaseLost

logger = logging.getLogger(__name__)

_RENEWAL_INTERVAL_SECONDS = 0.5


class LeaseRenewer:
    """A context manager that renews a lease in a background thread.

    Attributes:
        job_properties: Written to the job with each renewal and on exit. Assign a new dict to change it,
            because the thread reads it without a lock.
    """

    def __init__(self, store: GraphStore, lease: JobLease) -> None:
        self.lease = lease
        self.job_properties: dict[str, Any] = {}
        self._store = store
        self._lease_error: LeaseLost | None = None
        self._stopped = Event()
        self._thread = Thread(target=self._renew_until_stopped, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._stopped.set()
        self._thread.join()
        with suppress(Unavailable, LeaseLost):
            self.lease.update(self._store, **self.job_properties)

    def require_lease(self) -> None:
        """Raise `LeaseLost` if a renewal found that the job was cancelled or reassigned."""
        if self._lease_error:
            raise self._lease_error

    def _renew_until_stopped(self) -> None:
        while not self._stopped.wait(_RENEWAL_INTERVAL_SECONDS):
            try:
                self.lease.update(self._store, **self.job_properties)
            except LeaseLost as error:
                self._lease_error = error
                return
            except Unavailable:
                continue
            except Exception:
                logger.exception("Lease renewal failed")


def mark_job_succeeded(store: GraphStore, lease: JobLease) -> None:
    """Set the job's final state to `succeeded`."""
    lease.update(store, state="succeeded", stage="done", progress=1.0)


def mark_job_failed(store: GraphStore, lease: JobLease, error: Exception) -> None:
    """Set the job's final state to `failed`, with the message of `error`."""
    lease.update(store, state="failed", stage="failed", error=format_job_error(error))


def format_job_error(error: Exception) -> str:
    """Return the message of `error`, prefixed with its type unless it is an `EdgewiseError`."""
    return str(error) if isinstance(error, EdgewiseError) else f"{type(error).__name__}: {error}"
