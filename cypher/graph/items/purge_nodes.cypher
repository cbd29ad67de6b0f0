// Deletes nodes that are marked as deleted.
// Parameters: $catalog, $nodes (element ids).
// Returns: nothing.
UNWIND $nodes AS element_id
MATCH (node:Deleted {catalog: $catalog}) WHERE elementId(node) = element_id
DETACH DELETE node
