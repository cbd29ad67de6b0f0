// Records a completed load of a source. For a saved source, also deletes the records of its interrupted loads.
// Parameters: $catalog, $source_id, $row_count, $is_saved.
// Returns: nothing.
MATCH (source:Source {catalog: $catalog, id: $source_id})
SET source.rows = $row_count, source.loaded_at = datetime()
WITH source
MATCH (incomplete:Load {catalog: $catalog}) WHERE $is_saved AND incomplete.paths[4..6] = ['--save', source.name]
DELETE incomplete
