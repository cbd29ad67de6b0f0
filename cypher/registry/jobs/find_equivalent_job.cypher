// Finds a training job with the same arguments that is queued, or is running on the same data.
// Parameters: $catalog, $settings, $trigger, $model, $data (the version of the catalog's data).
// Returns: job (a property map), in at most one row.
MATCH (job_node:Job {catalog: $catalog, kind: 'train', settings: $settings, trigger: $trigger})
WHERE coalesce(job_node.model, '') = coalesce($model, '')
  AND (job_node.state = 'queued' OR (job_node.state = 'running' AND job_node.data = $data))
SET job_node.data = $data
RETURN properties(job_node) AS job LIMIT 1
