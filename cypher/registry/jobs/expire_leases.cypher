// Requeues the running jobs whose lease has expired, or fails them after their last attempt.
// Parameters: $attempts (the maximum).
// Returns: nothing.
MATCH (job:Job {state: 'running'}) WHERE job.lease_until < datetime()
SET job.touched_at = datetime()
WITH job, job.attempts >= $attempts AS is_exhausted WHERE job.state = 'running' AND job.lease_until < datetime()
SET job.state = CASE WHEN is_exhausted THEN 'failed' ELSE 'queued' END, job.lease = null, job.sent_at = null,
  job.finished_at = CASE WHEN is_exhausted THEN datetime() END,
  job.error = CASE WHEN is_exhausted THEN 'Its worker stopped ' + job.attempts + ' times. It may be out of memory.' END
