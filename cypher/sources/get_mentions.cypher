// Reads the mentions that a source owns, by start node.
// Parameters: $catalog, $source_id, $start_ids (item ids).
// Returns: edges (each [item id, entity id]).
UNWIND $start_ids AS start_id
MATCH (:Item {catalog: $catalog, id: start_id})-[edge:MENTIONS {ew_source: $source_id}]->(entity:Entity)
RETURN collect([start_id, entity.id]) AS edges
