// Commits a minimal write, which fails if Neo4j has panicked.
// Parameters: none.
// Returns: nothing.
MATCH (schema_node:EdgewiseSchema) SET schema_node.checked_at = datetime()
