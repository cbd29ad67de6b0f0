// Appends a range of event sequence numbers to a source. `bounds` stores the ranges as a flat, ascending list of start
// and end values; adjacent ranges are merged.
// Parameters: $catalog, $source_id, $start (inclusive), $end (exclusive).
// Returns: nothing.
MATCH (source:Source {catalog: $catalog, id: $source_id})
SET source.bounds = CASE
  WHEN source.bounds[-1] = $start THEN source.bounds[..-1] + $end
  ELSE source.bounds + [$start, $end]
END
