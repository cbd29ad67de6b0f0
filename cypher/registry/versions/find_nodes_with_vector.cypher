// Finds the nodes that have a version's vector.
// Parameters: $catalog, $property (the version's vector property).
// Returns: items, users, entities (lists of ids).
RETURN COLLECT { MATCH (node:Item {catalog: $catalog}) WHERE node.id IS NOT NULL AND $property IN keys(node)
  RETURN node.id } AS items,
  COLLECT { MATCH (node:User {catalog: $catalog}) WHERE node.id IS NOT NULL AND $property IN keys(node)
    RETURN node.id } AS users,
  COLLECT { MATCH (node:Entity {catalog: $catalog}) WHERE node.id IS NOT NULL AND $property IN keys(node)
    RETURN node.id } AS entities
