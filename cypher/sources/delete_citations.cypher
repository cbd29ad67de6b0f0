// Deletes citations and assigns a new revision to each edge's start item.
// Parameters: $catalog, $edges (each [citing item id, cited item id]), $first_revision.
// Returns: revision (the highest one assigned, or null).
UNWIND range(0, size($edges) - 1) AS edge_index
MATCH (citing:Item {catalog: $catalog, id: $edges[edge_index][0]}),
  (cited:Item {catalog: $catalog, id: $edges[edge_index][-1]})
MATCH (citing)-[edge:CITES]->(cited)
DELETE edge
SET citing.ew_revision = $first_revision + edge_index
RETURN max(citing.ew_revision) AS revision
