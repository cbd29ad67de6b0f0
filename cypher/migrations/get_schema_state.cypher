// Reads the number of the last applied migration, and whether the database has any node.
// Parameters: none.
// Returns: version (or null), has_nodes.
OPTIONAL MATCH (schema_node:EdgewiseSchema)
RETURN max(schema_node.version) AS version, EXISTS { MATCH () } AS has_nodes
