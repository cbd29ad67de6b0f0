// Lists the items and users that are marked as deleted.
// Parameters: $catalog.
// Returns: nodes (element ids).
MATCH (node:Deleted {catalog: $catalog}) RETURN collect(elementId(node)) AS nodes
