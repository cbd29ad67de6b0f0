"""The long-lived objects of an API process, which every route handler receives."""

from edgewise.api.authentication import AccessControl
from edgewise.api.cypher_sandbox import CypherSandbox
from edgewise.api.write_limiter import WriteLimiter
from edgewise.config.settings import Settings
from edgewise.schemas.limits import API_THREADS
from edgewise.services.ingestion.event_batch_writer import EventBatchWriter
from edgewise.serving.context import ServingContext
from edgewise.storage.connection import GraphStore
from edgewise.storage.task_queue import TaskQueue


class ApiServices:
    """The connections, caches and limiters that all requests of one process share."""

    def __init__(self, settings: Settings) -> None:
        self.store = GraphStore(settings)
        self.queue = TaskQueue(settings)
        self.context = ServingContext(self.store)
        self.access_control = AccessControl(self.store)
        self.event_writer = EventBatchWriter(self.store)
        self.cypher_sandbox = CypherSandbox(settings)
        # A quarter of the handler threads stay available to reads.
        self.write_limiter = WriteLimiter(API_THREADS * 3 // 4)
