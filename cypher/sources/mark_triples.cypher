// Finds the triples that exist and, unless $source_id is null, records that source as their owner.
// Parameters: $catalog, $edges (each [head id, relation, tail id]), $source_id.
// Returns: edge_indices (the indices in $edges of the existing edges).
UNWIND range(0, size($edges) - 1) AS edge_index
MATCH (head:Entity {catalog: $catalog, id: $edges[edge_index][0]}),
  (tail:Entity {catalog: $catalog, id: $edges[edge_index][-1]})
MATCH (head)-[edge:RELATED {relation: $edges[edge_index][1]}]->(tail)
FOREACH (_ IN CASE WHEN $source_id IS NOT NULL THEN [1] END | SET edge.ew_source = $source_id)
RETURN collect(edge_index) AS edge_indices
