// Records the number of the last applied migration.
// Parameters: $version.
// Returns: nothing.
// May use the disk reserve.
MERGE (schema_node:EdgewiseSchema) SET schema_node.version = $version
