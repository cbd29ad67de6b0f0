// Deletes a version's weights. The version node remains, so that its number is never reused.
// Parameters: $property (the version's vector property).
// Returns: nothing.
MATCH (version:Version {property: $property})
SET version.state = 'pruned'
WITH version MATCH (version)-[:HAS_WEIGHTS]->(chunk:Weights)
DETACH DELETE chunk
