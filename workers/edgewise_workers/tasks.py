"""The implementations of the Celery tasks."""

import logging
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from threading import Lock

from edgewise import logging_config
from edgewise.config.settings import load_settings
from edgewise.errors import NotFound, Unavailable
from edgewise.services import leases, retention, schedules
from edgewise.serving.context import ServingContext
from edgewise.storage import migrations, transaction_logs
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph import erasure, event_times, items
from edgewise.storage.registry import catalogs, health, idempotency, jobs
from edgewise.storage.task_queue import TaskQueue
from edgewise_workers.job_progress import JobProgress
from edgewise_workers.refresh import refresh_next_batch
from edgewise_workers.training_job import run_training_job

logger = logging.getLogger(__name__)

#: Each operation occupies at most one thread, so that the other threads remain available for short tasks.
_OPERATION_LOCKS: dict[str, Lock] = defaultdict(Lock)


@cache
def _get_serving_context() -> ServingContext:
    return ServingContext(GraphStore(load_settings()))


@cache
def _get_task_queue() -> TaskQueue:
    return TaskQueue(load_settings())


def run_job(job_id: str) -> None:
    """Claim and run a queued job. A duplicate delivery does nothing."""
    store = _get_serving_context().store
    # The job stays queued without using an attempt, and the background loop dispatches it again.
    if not store.disk.has_space() and jobs.get_job(store, job_id)["kind"] == "train":
        return
    lease = jobs.claim_job(store, job_id)
    if lease is None:
        return
    job = lease.job
    logging_config.write_log(
        "info", "Job started", job=job_id, kind=job["kind"], catalog=job["catalog"], attempt=job["attempts"]
    )
    try:
        _run_and_record_outcome(store, lease)
    except (jobs.LeaseLost, Unavailable) as error:
        # The lease expires, and the background loop requeues the job unless it was cancelled.
        logging_config.write_log("warning", "Job interrupted", job=job_id, cause=str(error))
    _get_task_queue().send_refresh(job["catalog"])


def _run_and_record_outcome(store: GraphStore, lease: jobs.JobLease) -> None:
    job = lease.job
    try:
        with leases.LeaseRenewer(store, lease) as renewer:
            if job["kind"] == "train":
                run_training_job(store, lease, JobProgress(renewer))
            else:
                delete_data = (
                    items.purge_deleted_nodes if job["kind"] == "purge" else erasure.delete_unready_catalog
                )
                delete_data(store, job["catalog"])
                transaction_logs.request_rotation(store)
    except jobs.LeaseLost, Unavailable:
        raise
    except Exception as error:
        leases.mark_job_failed(store, lease, error)
        logger.exception("Job %s failed", job["id"])
    else:
        leases.mark_job_succeeded(store, lease)
        logging_config.write_log("info", "Job succeeded", job=job["id"])


def refresh_catalog(catalog_name: str) -> None:
    """Refresh one batch of a catalog's derived data, and queue another task if work remains."""
    context = _get_serving_context()

    def refresh_batch() -> bool:
        initial_revision = catalogs.get_catalog(context.store, catalog_name).revision
        if refresh_next_batch(context, catalog_name):
            return True
        # The task for a change during this batch was skipped, because this thread held the lock.
        return catalogs.get_catalog(context.store, catalog_name).revision != initial_revision

    if _run_exclusively(f"refresh {catalog_name}", refresh_batch):
        _get_task_queue().send_refresh(catalog_name)


def run_periodic_tasks() -> None:
    """Record beat's heartbeat, queue scheduled training, and run the periodic cleanups."""
    store = _get_serving_context().store
    with suppress(Unavailable):
        if not migrations.is_schema_current(store):
            return
        health.send_heartbeat(store, "beat")
        for job in schedules.enqueue_due_training(store):
            _get_task_queue().send_job(job["id"], job["kind"])
        jobs.delete_old_jobs(store)
        _run_exclusively("idempotency keys", partial(idempotency.delete_expired_keys, store))
        _run_exclusively("newest event times", partial(event_times.repair_newest_time, store))
        _run_exclusively("retention", partial(retention.apply_retention, store))
        _run_exclusively("log rotation", partial(transaction_logs.rotate_if_requested, store))


def _run_exclusively(lock_name: str, operation: Callable[[], object]) -> object:
    """Return the result of `operation`, or None if another thread is running it or its catalog was dropped."""
    lock = _OPERATION_LOCKS[lock_name]
    if not lock.acquire(blocking=False):
        return None
    try:
        return operation()
    except NotFound:
        return None
    finally:
        lock.release()
