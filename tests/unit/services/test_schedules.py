from datetime import UTC, datetime

import pytest

from edgewise.services.schedules import get_next_run_time

ZONE = "Europe/Copenhagen"
# Local 02:00 to 03:00 occurs at both 00:00 and 01:00 UTC on the first date, and is skipped on the second.
REPEATED_HOUR_DATE, SKIPPED_HOUR_DATE = "2026-10-25", "2026-03-29"


def simulate_scheduler(schedule, date, start="00:00"):
    """Return the UTC times at which a scheduler that polls every minute queues a job, until 03:00 UTC."""
    last_run, end = (int(datetime.fromisoformat(f"{date}T{time}Z").timestamp()) for time in (start, "03:00"))
    run_times = []
    for now in range(last_run, end, 60):
        if get_next_run_time(schedule, ZONE, last_run) <= now:
            run_times.append(f"{datetime.fromtimestamp(now, UTC):%H:%M}")
            last_run = now
    return run_times


@pytest.mark.parametrize(
    ("schedule", "date", "start", "expected"),
    [
        ("30 2 * * *", REPEATED_HOUR_DATE, "00:00", ["00:30"]),
        ("30 2 * * *", REPEATED_HOUR_DATE, "01:10", []),
        ("10,40 2,3 * * *", REPEATED_HOUR_DATE, "01:05", ["02:10", "02:40"]),
        ("0 30 2 * * *", REPEATED_HOUR_DATE, "00:00", ["00:30"]),
        ("0 30 2 * * *", REPEATED_HOUR_DATE, "01:10", []),
        ("30 * * * *", REPEATED_HOUR_DATE, "00:00", ["00:30", "01:30", "02:30"]),
        ("30 2 * * *", SKIPPED_HOUR_DATE, "00:00", ["01:00"]),
        ("0 30 2 * * *", SKIPPED_HOUR_DATE, "00:00", ["01:30"]),
        ("30 * * * *", SKIPPED_HOUR_DATE, "00:00", ["00:30", "01:30", "02:30"]),
    ],
)
def test_schedule_runs_once_per_match_across_daylight_saving_changes(schedule, date, start, expected):
    assert simulate_scheduler(schedule, date, start) == expected
