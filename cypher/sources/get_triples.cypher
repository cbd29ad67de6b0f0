// Reads the triples that a source owns, by start node.
// Parameters: $catalog, $source_id, $start_ids (entity ids).
// Returns: edges (each [head id, relation, tail id]).
UNWIND $start_ids AS start_id
MATCH (:Entity {catalog: $catalog, id: start_id})-[edge:RELATED {ew_source: $source_id}]->(tail:Entity)
RETURN collect([start_id, edge.relation, tail.id]) AS edges
