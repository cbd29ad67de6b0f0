// Waits until an index is online.
// Parameters: $name.
// Returns: nothing.
CALL db.awaitIndex($name, 3600)
