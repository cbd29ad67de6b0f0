// Reads the values that show whether a catalog has changed.
// Parameters: $catalog.
// Returns: watermark ([metadata token, sequence number, oldest event time, newest event time]).
MATCH (catalog:Catalog {name: $catalog}) RETURN [catalog.stamp, catalog.seq, catalog.oldest,
  catalog.newest] AS watermark
