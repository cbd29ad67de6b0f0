// Removes the padding, and records the number of completed rotation requests.
// Parameters: $request_count.
// Returns: nothing.
MATCH (schema_node:EdgewiseSchema)
SET schema_node.completed_rotation_requests = $request_count, schema_node.rotated_at = datetime(),
  schema_node.log_padding = null
