// Lists the sources that have a name, ordered by name.
// Parameters: $catalog.
// Returns: name, kind, connection, query, read_options (JSON), row_count, loaded_at.
MATCH (source:Source {catalog: $catalog}) WHERE source.name IS NOT NULL
RETURN source.name AS name, source.kind AS kind, source.connection AS connection, source.query AS query,
  source.reading AS read_options, source.rows AS row_count, source.loaded_at AS loaded_at
ORDER BY name
