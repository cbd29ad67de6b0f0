// Deletes the record of an incomplete load.
// Parameters: $catalog, $id (null for all loads).
// Returns: nothing.
MATCH (incomplete:Load {catalog: $catalog}) WHERE $id IS NULL OR incomplete.id = $id
DELETE incomplete
