// Lists all nodes of a catalog, except the jobs that drop it.
// Parameters: $catalog.
// Returns: nodes (element ids).
MATCH (node) WHERE node.catalog = $catalog AND NOT (node:Job AND node.kind = 'drop')
RETURN collect(elementId(node)) AS nodes
