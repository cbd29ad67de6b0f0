"""A thread in each worker that sends heartbeats.

On an upkeep worker it also dispatches the pending work recorded in Neo4j, so that a lost broker message loses
no work.
"""

import logging
import math
import time

from edgewise.config.settings import load_settings
from edgewise.errors import Unavailable
from edgewise.storage import migrations
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph import item_changes
from edgewise.storage.registry import health, jobs
from edgewise.storage.task_queue import TaskQueue

logger = logging.getLogger(__name__)

_POLL_INTERVAL_SECONDS = 1
_STARTUP_POLL_INTERVAL_SECONDS = 0.1


def run_background_loop(is_trainer: bool, is_upkeep: bool) -> None:
    """Wait for the schema migration, then poll until the process exits. Errors are logged and retried."""
    settings = load_settings()
    store = GraphStore(settings)
    queue = TaskQueue(settings)
    roles: list[health.WorkerRole] = []
    if is_trainer:
        roles.append("trainer")
    if is_upkeep:
        roles.append("upkeep")
    is_ready = False
    last_heartbeat_time = -math.inf
    while True:
        try:
            if not is_ready and migrations.is_schema_current(store):
                if is_upkeep:
                    _register_trainers(store)
                is_ready = True
            if is_ready and time.monotonic() > last_heartbeat_time + health.HEARTBEAT_INTERVAL_SECONDS:
                for role in roles:
                    health.send_heartbeat(store, role)
                last_heartbeat_time = time.monotonic()
            if is_ready and is_upkeep:
                _dispatch_pending_work(store, queue)
        except Unavailable as error:
            logger.log(logging.WARNING if is_ready else logging.DEBUG, "%s", error)
        except Exception:
            logger.exception("An iteration of the background loop failed")
        time.sleep(_POLL_INTERVAL_SECONDS if is_ready else _STARTUP_POLL_INTERVAL_SECONDS)


def _register_trainers(store: GraphStore) -> None:
    from edgewise_workers.trainers import MODELS_BY_NAME

    schemas = {name: spec.settings.model_json_schema() for name, spec in MODELS_BY_NAME.items()}
    jobs.register_trainers(store, schemas)


def _dispatch_pending_work(store: GraphStore, queue: TaskQueue) -> None:
    for job_id, kind in jobs.find_jobs_to_dispatch(store):
        queue.send_job(job_id, kind)
    if queue.is_idle():
        for catalog_name in item_changes.list_stale_catalogs(store):
            queue.send_refresh(catalog_name)
