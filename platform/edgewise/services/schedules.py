"""Creates the training jobs that a catalog's cron schedule or its count of new events triggers."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim

from edgewise.storage.connection import CatalogTransaction, GraphStore
from edgewise.storage.registry import jobs, schedules
from edgewise.storage.registry.schedules import ScheduleState


def get_next_run_time(schedule: str, time_zone: str, after: float) -> float | None:
    """Return the first time at which a cron expression matches.

    An expression with a fixed hour and minute runs once on the day of a daylight-saving change, even if that
    time is repeated or skipped. Any other follows elapsed time.

    Args:
        schedule: A cron expression of five fields, or of six with leading seconds.
        time_zone: The IANA zone that the expression refers to.
        after: The exclusive lower bound, in seconds since the epoch.

    Returns:
        Seconds since the epoch, or None if the expression never matches again.
    """
    zone = ZoneInfo(time_zone)
    start = datetime.fromtimestamp(after, zone)
    fields = schedule.split()
    # cronsim applies the rule above only to five fields. Iterating over local time applies it to six.
    if len(fields) == 6 and not any(field.startswith("*") for field in fields[1:3]):
        start = start.replace(tzinfo=None, fold=0)
    timestamps = (match.replace(tzinfo=zone).timestamp() for match in CronSim(schedule, start))
    # During the second pass of a repeated hour, cronsim yields matches from the first pass.
    return next((timestamp for timestamp in timestamps if timestamp > after), None)


def enqueue_due_training(store: GraphStore) -> list[jobs.Job]:
    """Create a training job for each triggered catalog that is neither training nor loading.

    Concurrent callers create one job per catalog. The caller sends the returned jobs to the broker.
    """
    created_jobs = []
    for state in schedules.list_idle_catalogs(store):
        if _find_trigger(state) is None:
            continue
        if job := store.run_locked_transaction(state.catalog_name, _create_job_if_triggered):
            created_jobs.append(job)
    return created_jobs


def _create_job_if_triggered(transaction: CatalogTransaction) -> jobs.Job | None:
    trigger = _find_trigger(schedules.parse_schedule_state(transaction.catalog_properties))
    if trigger is None:
        return None
    schedules.record_trigger_time(transaction)
    return jobs.create_training_job(transaction, None, {}, trigger)


def _find_trigger(state: ScheduleState) -> jobs.Trigger | None:
    policy = state.policy
    if policy.schedule:
        next_run_time = get_next_run_time(policy.schedule, state.time_zone, state.scheduled_at)
        if next_run_time is not None and next_run_time <= time.time():
            return "schedule"
    if policy.retrain_after_events and state.new_event_count >= policy.retrain_after_events:
        return "events"
    return None
