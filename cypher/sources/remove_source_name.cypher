// Removes a source's name, which excludes it from refreshes. The node keeps its ownership records for a later save.
// Parameters: $catalog, $name.
// Returns: nothing.
MATCH (source:Source {catalog: $catalog, name: $name})
REMOVE source.name
