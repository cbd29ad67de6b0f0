// Lists the indexes whose population failed.
// Parameters: none.
// Returns: name.
SHOW INDEXES YIELD name, state WHERE state = 'FAILED' RETURN name
