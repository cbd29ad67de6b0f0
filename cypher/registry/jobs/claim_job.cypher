// Starts an attempt at a job if it is queued. The first SET acquires the job's lock.
// Parameters: $id, $lease (a token), $seconds (its duration).
// Returns: job (a property map), or no row if it is not queued.
MATCH (job_node:Job {id: $id})
SET job_node.touched_at = datetime()
WITH job_node WHERE job_node.state = 'queued'
SET job_node.state = 'running', job_node.lease = $lease,
  job_node.lease_until = datetime() + duration({seconds: $seconds}),
  job_node.attempts = job_node.attempts + 1, job_node.started_at = datetime(), job_node.results = '[]'
RETURN properties(job_node) AS job
