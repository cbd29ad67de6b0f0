// Checks whether a log rotation is pending and the minimum interval since the last one has passed.
// Parameters: $interval_seconds.
// Returns: request_count, or no row if not.
MATCH (schema_node:EdgewiseSchema)
WHERE schema_node.rotation_requests > coalesce(schema_node.completed_rotation_requests, 0)
  AND coalesce(schema_node.rotated_at < datetime() - duration({seconds: $interval_seconds}), true)
RETURN schema_node.rotation_requests AS request_count
