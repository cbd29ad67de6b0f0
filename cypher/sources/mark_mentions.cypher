// Finds the mentions that exist and, unless $source_id is null, records that source as their owner.
// Parameters: $catalog, $edges (each [item id, entity id]), $source_id.
// Returns: edge_indices (the indices in $edges of the existing edges).
UNWIND range(0, size($edges) - 1) AS edge_index
MATCH (item:Item {catalog: $catalog, id: $edges[edge_index][0]}),
  (entity:Entity {catalog: $catalog, id: $edges[edge_index][-1]})
MATCH (item)-[edge:MENTIONS]->(entity)
FOREACH (_ IN CASE WHEN $source_id IS NOT NULL THEN [1] END | SET edge.ew_source = $source_id)
RETURN collect(edge_index) AS edge_indices
