"""Blocking until a job finishes."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import TypedDict

from edgewise.client.progress import show_progress
from edgewise.client.transport import UNFINISHED_JOB_STATES, Transport
from edgewise.errors import JobFailed, JobTimeout
from edgewise.schemas.responses import Job


class WaitOptions(TypedDict, total=False):
    """Keyword arguments of the methods that wait for a job.

    Attributes:
        timeout: The maximum wait in seconds. By default, there is no limit.
        progress: True for a progress bar, False for none, or a callback that receives each polled job.
    """

    timeout: float | None
    progress: Callable[[Job], object] | bool


def wait_for_job(
    transport: Transport,
    job_id: str,
    timeout: float | None = None,
    progress: Callable[[Job], object] | bool = True,
) -> Job:
    """Poll a job until it succeeds, and return it. See `WaitOptions` for `timeout` and `progress`.

    Raises:
        JobFailed: The job failed or was cancelled.
        JobTimeout: The job is unfinished after `timeout` seconds.
    """
    start_time = time.monotonic()
    with ExitStack() as resources:
        report_progress = resources.enter_context(show_progress()) if progress is True else None
        for job in map(Job.model_validate, transport.poll_job(job_id)):
            if report_progress:
                report_progress(job.stage, job.progress)
            elif callable(progress):
                progress(job)
            has_timed_out = timeout is not None and time.monotonic() > start_time + timeout
            if has_timed_out and job.state in UNFINISHED_JOB_STATES:
                raise JobTimeout(
                    f"Job {job_id} is still {job.state} after timeout={timeout:g} s ({job.progress:.0%} done). "
                    f"It was not cancelled: call wait({job_id!r}) or cancel({job_id!r})."
                )
    if job.state == "failed":
        raise JobFailed(f"Job {job_id} failed. {job.error}")
    if job.state != "succeeded":
        raise JobFailed(f"Job {job_id} was cancelled.")
    return job
