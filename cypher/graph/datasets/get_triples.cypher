// Reads the outgoing triples and the loaded vector of entities.
// Parameters: $catalog, $ids (entity ids).
// Returns: id, relations, tails (parallel lists of ids), vector.
UNWIND $ids AS id
MATCH (head:Entity {catalog: $catalog, id: id})
CALL (head) {
  MATCH (head)-[edge:RELATED]->(tail:Entity)
  RETURN collect(edge.relation) AS relations, collect(tail.id) AS tails
}
RETURN id, relations, tails, head.vector AS vector
