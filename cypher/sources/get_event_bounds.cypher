// Reads the ranges of event sequence numbers that a source owns.
// Parameters: $catalog, $source_id.
// Returns: bounds (ascending; inclusive starts alternate with exclusive ends).
MATCH (source:Source {catalog: $catalog, id: $source_id})
RETURN source.bounds AS bounds
