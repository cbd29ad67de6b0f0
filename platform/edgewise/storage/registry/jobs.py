"""Stores jobs and their leases. A broker message carries only the id of a job."""

import json
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict, cast
from uuid import uuid4

from edgewise.errors import Conflict, NotFound
from edgewise.storage.connection import CatalogTransaction, GraphStore, QueryRunner
from edgewise.storage.values import decode_properties

LEASE_SECONDS = 30
MAX_ATTEMPTS = 3
_RESEND_INTERVAL_SECONDS = 30
_RETENTION_DAYS = 90
_JSON_PROPERTIES = ("settings", "results", "figures", "curves")
#: The catalog properties that change whenever its training data does.
_DATA_VERSION_PROPERTIES = ("events", "revision", "forms", "loads", "erasures", "policy")

type JobKind = Literal["train", "purge", "drop", "import"]
type JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
type Trigger = Literal["request", "schedule", "events"]


class Job(TypedDict):
    """The decoded properties of a `Job` node. The keys are stored names, and times are ISO 8601 strings.

    Attributes:
        model: The model to train. Absent if the job trains all suitable models.
        settings: The requested model settings.
        progress: The completed fraction, from 0 to 1.
        figures: The latest training metrics.
        curves: The training metrics over time, by model.
        results: One entry for each model that the job has processed.
        data: The version of the catalog's data when training was requested.
        lease: The token of the attempt that holds the job.
        sent_at: When the job was last sent to the broker.
    """

    id: str
    catalog: str
    kind: JobKind
    trigger: Trigger
    state: JobState
    stage: str
    model: NotRequired[str]
    settings: dict[str, Any]
    progress: float
    figures: NotRequired[dict[str, float]]
    curves: NotRequired[dict[str, list[dict[str, float]]]]
    results: list[dict[str, Any]]
    error: NotRequired[str]
    attempts: int
    restarts: int
    data: NotRequired[str]
    lease: NotRequired[str]
    lease_until: NotRequired[str]
    created_at: str
    sent_at: NotRequired[str]
    started_at: NotRequired[str]
    finished_at: NotRequired[str]


class LeaseLost(Conflict):
    """The job was cancelled, or another attempt holds its lease."""


def _parse_job(properties: dict[str, Any]) -> Job:
    return cast(Job, decode_properties(properties, _JSON_PROPERTIES))


def create_job(runner: QueryRunner, kind: JobKind, **properties: Any) -> Job:
    """Create a queued job.

    Args:
        runner: The catalog's transaction, or the store.
        kind: What the job does.
        **properties: Further properties of the job node. They must include `catalog` if `runner` is the store.
    """
    parameters = {"catalog": properties.pop("catalog")} if "catalog" in properties else {}
    defaults = {"id": uuid4().hex, "kind": kind, "settings": "{}", "trigger": "request"}
    records = runner.run("registry/jobs/create_job", properties=defaults | properties, **parameters)
    return _parse_job(records[0]["job"])


def create_training_job(
    transaction: CatalogTransaction, model: str | None, settings: dict[str, Any], trigger: Trigger = "request"
) -> Job:
    """Create a job that trains `model`, or all suitable models if that is None.

    Returns:
        The new job, or an existing job with the same arguments that is queued or is running on the same data.
    """
    data_version = json.dumps([transaction.catalog_properties[name] for name in _DATA_VERSION_PROPERTIES])
    request = {"model": model, "settings": json.dumps(settings, sort_keys=True), "trigger": trigger}
    transaction.run("registry/jobs/mark_trained", all_models=model is None)
    if equivalent_jobs := transaction.run("registry/jobs/find_equivalent_job", data=data_version, **request):
        return _parse_job(equivalent_jobs[0]["job"])
    return create_job(transaction, "train", data=data_version, **request)


def get_job(store: GraphStore, job_id: str) -> Job:
    """Return a job.

    Raises:
        NotFound: The job does not exist.
    """
    records = store.run("registry/jobs/get_job", id=job_id)
    if not records:
        raise build_job_not_found_error(job_id)
    return _parse_job(records[0]["job"])


def build_job_not_found_error(job_id: str) -> NotFound:
    """Return the error for an unknown job id."""
    return NotFound(f"There is no job {job_id!r}.")


def list_jobs(store: GraphStore, catalog_names: list[str] | None, state: str | None, limit: int) -> list[Job]:
    """Return the newest jobs first, with empty `curves`. A filter that is None matches every job."""
    records = store.run("registry/jobs/list_jobs", catalogs=catalog_names, state=state, limit=limit)
    return [_parse_job(record["job"]) for record in records]


def cancel_job(store: GraphStore, job_id: str) -> Job:
    """Cancel a training job. It publishes nothing more, and its worker stops at the next progress report.

    Raises:
        NotFound: The job does not exist.
        Conflict: The job has finished, or is not a training job.
    """
    store.run("registry/jobs/cancel_job", id=job_id)
    job = get_job(store, job_id)
    if job["state"] == "cancelled":
        return job
    if job["kind"] != "train":
        raise Conflict(f"The {job['kind']} job {job_id} cannot be cancelled: only training jobs can.")
    raise Conflict(f"The job {job_id} cannot be cancelled: it has {job['state']}.")


@dataclass(frozen=True)
class JobLease:
    """The lease of one attempt at a job. A transaction that publishes a result checks it by calling `update`."""

    job: Job

    def update(self, runner: QueryRunner, **changes: Any) -> None:
        """Set the job's properties in `changes`, and extend the lease by `LEASE_SECONDS`.

        Raises:
            LeaseLost: The job was cancelled, or another attempt holds it.
        """
        encoded_changes = {
            name: json.dumps(value) if name in _JSON_PROPERTIES else value for name, value in changes.items()
        }
        records = runner.run(
            "registry/jobs/update_job",
            id=self.job["id"],
            lease=self.job["lease"],
            seconds=LEASE_SECONDS,
            changes=encoded_changes,
        )
        if not records:
            raise LeaseLost(f"The job {self.job['id']} was cancelled, or another worker holds its lease.")


def claim_job(runner: QueryRunner, job_id: str) -> JobLease | None:
    """Start an attempt at a job. Return None if it is not queued, as when its task is delivered twice."""
    records = runner.run("registry/jobs/claim_job", id=job_id, lease=uuid4().hex, seconds=LEASE_SECONDS)
    return JobLease(_parse_job(records[0]["job"])) if records else None


def find_jobs_to_dispatch(store: GraphStore) -> list[tuple[str, JobKind]]:
    """Return the id and kind of each job whose lease expired, or whose message the broker may have lost.

    The jobs are recorded as sent.
    """
    store.run("registry/jobs/expire_leases", attempts=MAX_ATTEMPTS)
    records = store.run("registry/jobs/claim_unsent_jobs", seconds=_RESEND_INTERVAL_SECONDS)
    return [(job_id, kind) for job_id, kind in records]


def delete_old_jobs(store: GraphStore) -> None:
    """Delete one batch of the jobs that finished before the retention period."""
    store.run("registry/jobs/delete_old_jobs", days=_RETENTION_DAYS)


def register_trainers(store: GraphStore, schemas: dict[str, dict[str, Any]]) -> None:
    """Store the JSON Schema of the settings of each model that the workers can train, by model name."""
    trainers = [{"name": name, "schema": json.dumps(schema)} for name, schema in schemas.items()]
    store.run("registry/jobs/register_trainers", trainers=trainers)


def get_trainer_schemas(store: GraphStore) -> dict[str, dict[str, Any]]:
    """Return the schemas that `register_trainers` stored."""
    return {name: json.loads(schema) for name, schema in store.run("registry/jobs/get_trainer_schemas")}
