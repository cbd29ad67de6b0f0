"""Reads and updates the catalog properties that trigger automatic training."""

import time
from typing import Any, NamedTuple

from edgewise.schemas.catalog_settings import Policy
from edgewise.storage.connection import CatalogTransaction, GraphStore
from edgewise.storage.registry.loads import LOAD_TIMEOUT_SECONDS


class ScheduleState(NamedTuple):
    """The inputs of a catalog's training triggers.

    Attributes:
        scheduled_at: When a job was last triggered or the schedule was set, in seconds since the epoch.
        new_event_count: The number of events since all models were last trained.
    """

    catalog_name: str
    policy: Policy
    time_zone: str
    scheduled_at: float
    new_event_count: int


def parse_schedule_state(catalog_properties: dict[str, Any]) -> ScheduleState:
    """Return the state in the properties of a catalog node."""
    return ScheduleState(
        catalog_name=catalog_properties["name"],
        policy=Policy.model_validate_json(catalog_properties["policy"]),
        time_zone=catalog_properties["time_zone"],
        scheduled_at=catalog_properties.get("scheduled_at", 0.0),
        new_event_count=catalog_properties["events"] - catalog_properties.get("events_trained", 0),
    )


def list_idle_catalogs(store: GraphStore) -> list[ScheduleState]:
    """Return the states of the catalogs with a trigger setting that are neither training nor loading."""
    records = store.run("registry/jobs/list_idle_catalogs", seconds=LOAD_TIMEOUT_SECONDS)
    return [parse_schedule_state(record["catalog"]) for record in records]


def record_trigger_time(transaction: CatalogTransaction) -> None:
    """Set `scheduled_at` to the current time."""
    transaction.run("registry/catalogs/update_catalog", changes={"scheduled_at": time.time()})


def reset_new_event_count(store: GraphStore, catalog_name: str) -> None:
    """Record that the running job trains on all events that the catalog has now."""
    store.run("registry/jobs/mark_trained", catalog=catalog_name, all_models=True)
