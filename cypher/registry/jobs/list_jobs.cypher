// Lists jobs, newest first.
// Parameters: $catalogs and $state (null for any), $limit.
// Returns: job (a property map with empty curves).
MATCH (job_node:Job) WHERE ($catalogs IS NULL OR job_node.catalog IN $catalogs)
  AND ($state IS NULL OR job_node.state = $state)
WITH job_node ORDER BY job_node.created_at DESC, job_node.id LIMIT $limit
RETURN job_node {.*, curves: '{}'} AS job
