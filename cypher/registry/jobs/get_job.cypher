// Reads a job.
// Parameters: $id.
// Returns: job (a property map).
MATCH (job_node:Job {id: $id}) RETURN properties(job_node) AS job
