// Finds a source by name. Otherwise matches by kind, connection and query, provided that one of the names is null.
// Parameters: $catalog, $name (may be null), $kind, $connection, $query.
// Returns: id, kind; at most one row.
MATCH (source:Source {catalog: $catalog})
WHERE source.name = $name OR ((source.name IS NULL OR $name IS NULL)
  AND source.kind = $kind AND source.connection = $connection AND source.query = $query)
RETURN source.id AS id, source.kind AS kind ORDER BY source.name IS NULL, id LIMIT 1
