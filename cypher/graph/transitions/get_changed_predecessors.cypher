// Reads the most frequent predecessors of the items whose transitions changed after a revision.
// Parameters: $catalog, $after, $limit (for each item).
// Returns: id, neighbors (item ids, by descending count).
MATCH (item:Item {catalog: $catalog}) WHERE item.ew_transitions > $after
RETURN item.id AS id, COLLECT {
  MATCH (other:Item)-[edge:FOLLOWED_BY]->(item) RETURN other.id ORDER BY edge.count DESC, other.id LIMIT $limit
} AS neighbors
