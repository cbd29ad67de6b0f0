// Reads the entities that items mention.
// Parameters: $nodes (element ids).
// Returns: entities (ids), one row for each node.
UNWIND $nodes AS element_id
MATCH (item) WHERE elementId(item) = element_id
RETURN COLLECT { MATCH (item)-[:MENTIONS]->(entity:Entity) RETURN entity.id } AS entities
