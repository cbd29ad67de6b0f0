// Reads a version's vectors. Nodes without one are omitted.
// Parameters: $catalog, $property (the version's vector property), $items, $users, $entities (lists of ids).
// Returns: id, vector (parallel lists).
CALL () {
  UNWIND $items AS id MATCH (node:Item {catalog: $catalog, id: id}) RETURN node
  UNION ALL
  UNWIND $users AS id MATCH (node:User {catalog: $catalog, id: id}) RETURN node
  UNION ALL
  UNWIND $entities AS id MATCH (node:Entity {catalog: $catalog, id: id}) RETURN node
}
WITH node WHERE node[$property] IS NOT NULL
RETURN collect(node.id) AS id, collect(node[$property]) AS vector
