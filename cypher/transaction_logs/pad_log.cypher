// Writes padding to the transaction log.
// Parameters: $padding (bytes).
// Returns: nothing.
MATCH (schema_node:EdgewiseSchema) SET schema_node.log_padding = $padding
