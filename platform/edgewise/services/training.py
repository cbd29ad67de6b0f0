"""Validates a training request and queues its job, so that an invalid request fails before it reaches a worker."""

from typing import Any

from edgewise.errors import InvalidInput, Unavailable
from edgewise.schemas.model_settings import validate_settings
from edgewise.storage.connection import GraphStore
from edgewise.storage.registry import catalogs, jobs
from edgewise.storage.task_queue import TaskQueue


def submit_training(
    store: GraphStore, queue: TaskQueue, catalog_name: str, model_name: str | None, settings: dict[str, Any]
) -> jobs.Job:
    """Queue a job that trains `model_name`, or every applicable model if it is None.

    Returns:
        The new job, or an equivalent one that is already queued or running.

    Raises:
        InvalidInput: The model is unknown or a setting is invalid.
        Conflict: The catalog has an incomplete load.
        Unavailable: No worker has registered its models, or the broker is unreachable.
    """
    schemas = jobs.get_trainer_schemas(store)
    if not schemas:
        raise Unavailable("No worker has started yet.")
    if model_name is not None and model_name not in schemas:
        raise InvalidInput(f"There is no model {model_name!r}. The models are: {', '.join(schemas)}.")
    for name in [model_name] if model_name else schemas:
        validate_settings(name, schemas[name], settings, is_requested_model=model_name is not None)
    catalogs.require_complete_loads(store, catalog_name)
    queue.ping()
    job = store.run_locked_transaction(
        catalog_name, lambda transaction: jobs.create_training_job(transaction, model_name, settings)
    )
    queue.send_job(job["id"], job["kind"])
    return job
