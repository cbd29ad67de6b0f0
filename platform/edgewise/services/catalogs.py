"""Creates, configures and drops catalogs."""

from edgewise.schemas.requests import CatalogSettings
from edgewise.services import erasure
from edgewise.services.jobs import dispatch_job
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph import news
from edgewise.storage.registry import catalogs
from edgewise.storage.registry.jobs import Job
from edgewise.storage.task_queue import TaskQueue


def configure_catalog(store: GraphStore, catalog_name: str, changes: CatalogSettings) -> None:
    """Create the catalog if necessary, and apply `changes`. Explicit settings override the news preset."""
    catalogs.ensure_catalog(store, catalog_name, changes.language, changes.time_zone)
    if changes.transitions is not None:
        news.set_transition_counting(store, catalog_name, changes.transitions)
    if changes.news is not None:
        news.apply_news_preset(store, catalog_name, changes.news)
    if changes.settings:
        catalogs.update_policy(store, catalog_name, changes.settings)


def drop_catalog(store: GraphStore, queue: TaskQueue, catalog_name: str) -> Job:
    """Stop serving a catalog immediately, and return the job that deletes its data."""
    job = erasure.drop_catalog(store, catalog_name)
    dispatch_job(queue, job)
    return job
