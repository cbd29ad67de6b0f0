// Deletes nodes. The catalog is checked because Neo4j reuses element ids.
// Parameters: $catalog, $element_ids.
// Returns: nothing.
UNWIND $element_ids AS element_id
MATCH (node) WHERE elementId(node) = element_id AND node.catalog = $catalog
DETACH DELETE node
