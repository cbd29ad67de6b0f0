// Marks versions as being pruned, so that they can no longer be promoted.
// Parameters: $properties (their vector properties).
// Returns: nothing.
UNWIND $properties AS property
MATCH (version:Version {property: property}) SET version.state = 'pruning'
