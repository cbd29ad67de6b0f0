// Stores one chunk of a version's weights.
// Parameters: $property (the version's vector property), $part (the chunk index), $bytes.
// Returns: nothing.
MATCH (version:Version {property: $property})
MERGE (version)-[:HAS_WEIGHTS]->(chunk:Weights {part: $part}) SET chunk.bytes = $bytes
