// Reads a version's weights.
// Parameters: $property (the version's vector property).
// Returns: bytes, one row for each chunk, in order.
MATCH (:Version {property: $property})-[:HAS_WEIGHTS]->(chunk:Weights)
RETURN chunk.bytes AS bytes ORDER BY chunk.part
