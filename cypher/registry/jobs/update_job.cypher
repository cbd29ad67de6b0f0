// Sets properties of a running job and extends its lease.
// Parameters: $id, $lease (the token), $seconds (its new duration), $changes (a property map).
// Returns: id, or no row if $lease no longer holds the job.
MATCH (job:Job {id: $id})
SET job.touched_at = datetime()
WITH job WHERE job.state = 'running' AND job.lease = $lease
SET job += $changes, job.lease_until = datetime() + duration({seconds: $seconds})
SET job.finished_at = CASE WHEN job.state <> 'running' THEN datetime() END
RETURN job.id AS id
