// Finds the queued jobs whose message the broker may have lost, and records them as sent.
// Parameters: $seconds (the resend interval).
// Returns: id, kind.
MATCH (job:Job {state: 'queued'}) WHERE coalesce(job.sent_at < datetime() - duration({seconds: $seconds}), true)
SET job.sent_at = datetime()
RETURN job.id AS id, job.kind AS kind ORDER BY job.created_at
