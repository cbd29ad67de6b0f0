"""Changes the live version of a model, and queues the refresh that applies later item changes to it."""

from edgewise.schemas.requests import Promotion, VersionChange
from edgewise.storage.connection import GraphStore
from edgewise.storage.registry import promotion
from edgewise.storage.task_queue import TaskQueue


def promote_version(store: GraphStore, queue: TaskQueue, catalog_name: str, change: Promotion) -> None:
    """Make a kept or held version live.

    Raises:
        Conflict: `change.expected_version` is set and is not the live version.
    """
    promotion.promote_version(store, catalog_name, change.model, change.version, change.expected_version)
    queue.send_refresh(catalog_name)


def roll_back_version(store: GraphStore, queue: TaskQueue, catalog_name: str, change: VersionChange) -> None:
    """Make the previously live version live again.

    Raises:
        Conflict: `change.expected_version` is set and is not the live version.
    """
    promotion.roll_back_version(store, catalog_name, change.model, change.expected_version)
    queue.send_refresh(catalog_name)
