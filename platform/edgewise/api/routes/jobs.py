"""Routes that submit, list, read and cancel jobs."""

from edgewise.api.api_services import ApiServices
from edgewise.api.routing import CATALOG_PATH, declare_route
from edgewise.schemas import requests, responses
from edgewise.services import jobs
from edgewise.services.training import submit_training
from edgewise.storage.registry.jobs import Job
from edgewise.storage.registry.keys import ApiKey


def format_job(job: Job) -> dict[str, object]:
    """Return the public fields of a job."""
    return {field: value for field, value in job.items() if field in responses.Job.model_fields}


@declare_route("POST", f"{CATALOG_PATH}/jobs", "post_job", responses.Job, scope="admin", status=202)
def submit_job(services: ApiServices, catalog_name: str, body: requests.Training) -> object:
    """Start training. An identical request returns the same job until it ends or the data changes."""
    return format_job(
        submit_training(services.store, services.queue, catalog_name, body.model, body.settings)
    )


@declare_route("GET", "/v1/jobs", "list_jobs", responses.JobList, scope="read")
def list_jobs(services: ApiServices, key: ApiKey, query: requests.JobFilter) -> object:
    """List the latest jobs, newest first."""
    return {"jobs": [format_job(job) for job in jobs.list_jobs(services.store, key, query)]}


@declare_route("GET", "/v1/jobs/{id}", "get_job", responses.Job, scope="read")
def get_job(services: ApiServices, key: ApiKey, resource_id: str) -> object:
    """Get a job's state, progress, learning curves, results and error."""
    return format_job(jobs.get_job(services.store, key, resource_id))


@declare_route("DELETE", "/v1/jobs/{id}", "cancel_job", responses.Job, scope="admin")
def cancel_job(services: ApiServices, key: ApiKey, resource_id: str) -> object:
    """Cancel a training job. Versions that it has already promoted stay live."""
    return format_job(jobs.cancel_job(services.store, key, resource_id))
