// Reads the most frequent neighbors of the entities whose transitions changed after a revision.
// Parameters: $catalog, $after, $limit (for each entity).
// Returns: id, neighbors (entity ids, by descending count).
MATCH (entity:Entity {catalog: $catalog}) WHERE entity.ew_transitions > $after
RETURN entity.id AS id, COLLECT {
  MATCH (entity)-[edge:READ_WITH]-(other:Entity)
  WITH other, sum(edge.count) AS count
  RETURN other.id ORDER BY count DESC, other.id LIMIT $limit
} AS neighbors
