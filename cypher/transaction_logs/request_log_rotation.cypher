// Counts a request to rotate the transaction log.
// Parameters: none.
// Returns: nothing.
MATCH (schema_node:EdgewiseSchema) SET schema_node.rotation_requests = coalesce(schema_node.rotation_requests, 0) + 1
