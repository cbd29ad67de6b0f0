// Creates a queued job.
// Parameters: $catalog, $properties (id, kind, trigger, settings and any others).
// Returns: job (a property map).
// May use the disk reserve.
CREATE (job_node:Job {
  catalog: $catalog, state: 'queued', stage: 'queued', progress: 0.0, attempts: 0, restarts: 0, results: '[]',
  created_at: datetime(), sent_at: datetime()
})
SET job_node += $properties
RETURN properties(job_node) AS job
