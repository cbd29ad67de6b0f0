// Removes a version's vectors and context vectors from nodes.
// Parameters: $catalog, $property (the version's vector property), $items, $users, $entities (lists of ids).
// Returns: nothing.
CALL () {
  UNWIND $items AS id MATCH (node:Item {catalog: $catalog, id: id}) RETURN node
  UNION ALL
  UNWIND $users AS id MATCH (node:User {catalog: $catalog, id: id}) RETURN node
  UNION ALL
  UNWIND $entities AS id MATCH (node:Entity {catalog: $catalog, id: id}) RETURN node
}
REMOVE node[$property], node[$property + '_context']
