// Deletes mentions and assigns a new revision to each edge's start item.
// Parameters: $catalog, $edges (each [item id, entity id]), $first_revision.
// Returns: revision (the highest one assigned, or null).
UNWIND range(0, size($edges) - 1) AS edge_index
MATCH (item:Item {catalog: $catalog, id: $edges[edge_index][0]}),
  (entity:Entity {catalog: $catalog, id: $edges[edge_index][-1]})
MATCH (item)-[edge:MENTIONS]->(entity)
DELETE edge
SET item.ew_revision = $first_revision + edge_index
RETURN max(item.ew_revision) AS revision
