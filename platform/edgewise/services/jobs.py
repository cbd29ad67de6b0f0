"""Dispatches jobs, and lists, reads and cancels them within the catalogs that an API key may access."""

from contextlib import suppress

from edgewise.errors import Unavailable
from edgewise.schemas.requests import JobFilter
from edgewise.storage.connection import GraphStore
from edgewise.storage.registry import jobs
from edgewise.storage.registry.jobs import Job
from edgewise.storage.registry.keys import ApiKey
from edgewise.storage.task_queue import TaskQueue


def dispatch_job(queue: TaskQueue, job: Job) -> None:
    """Send a stored job to the broker. If that is unavailable, the workers' periodic dispatch sends it later."""
    with suppress(Unavailable):
        queue.send_job(job["id"], job["kind"])


def list_jobs(store: GraphStore, key: ApiKey, job_filter: JobFilter) -> list[Job]:
    """Return the latest matching jobs that `key` may access, newest first."""
    catalog_names = key.catalogs
    if job_filter.catalog is not None:
        catalog_names = [job_filter.catalog] if key.can_access_catalog(job_filter.catalog) else []
    return jobs.list_jobs(store, catalog_names, job_filter.state, job_filter.k)


def get_job(store: GraphStore, key: ApiKey, job_id: str) -> Job:
    """Return a job.

    Raises:
        NotFound: The job does not exist, or `key` may not access its catalog.
    """
    job = jobs.get_job(store, job_id)
    if not key.can_access_catalog(job["catalog"]):
        raise jobs.build_job_not_found_error(job_id)
    return job


def cancel_job(store: GraphStore, key: ApiKey, job_id: str) -> Job:
    """Cancel a job that `key` may access, and return its new state."""
    return jobs.cancel_job(store, get_job(store, key, job_id)["id"])
