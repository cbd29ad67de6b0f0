// Deletes one batch of finished jobs.
// Parameters: $days (the retention period).
// Returns: nothing.
MATCH (job:Job) WHERE job.state IN ['succeeded', 'failed', 'cancelled']
  AND job.finished_at < datetime() - duration({days: $days})
WITH job LIMIT 1000
DELETE job
