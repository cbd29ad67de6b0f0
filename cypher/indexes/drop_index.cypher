// Drops an index if it exists.
// Parameters: $name.
// Returns: nothing.
DROP INDEX $name IF EXISTS
