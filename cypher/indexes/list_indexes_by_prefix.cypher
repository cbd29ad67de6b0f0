// Lists the indexes whose names have a prefix.
// Parameters: $prefix.
// Returns: name.
SHOW INDEXES YIELD name WHERE name STARTS WITH $prefix RETURN name
