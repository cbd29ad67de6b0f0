// Reads the version, model and load nodes, which must be consistent with the catalog node.
// Parameters: $catalog.
// Returns: nodes (each [element id, labels, properties]).
CALL () {
  MATCH (node:Version {catalog: $catalog}) RETURN node
  UNION MATCH (node:Model {catalog: $catalog}) RETURN node
  UNION MATCH (node:Load {catalog: $catalog}) RETURN node
}
RETURN collect([elementId(node), labels(node), properties(node)]) AS nodes
