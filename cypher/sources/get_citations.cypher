// Reads the citations that a source owns, by start node.
// Parameters: $catalog, $source_id, $start_ids (item ids).
// Returns: edges (each [citing item id, cited item id]).
UNWIND $start_ids AS start_id
MATCH (:Item {catalog: $catalog, id: start_id})-[edge:CITES {ew_source: $source_id}]->(cited:Item)
RETURN collect([start_id, cited.id]) AS edges
