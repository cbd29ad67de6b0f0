// Creates a source or updates its properties.
// Parameters: $catalog, $source_id, $properties.
// Returns: nothing.
MERGE (source:Source {catalog: $catalog, id: $source_id})
ON CREATE SET source.bounds = []
SET source += $properties
