// Reserves a catalog name for the duration of a restore.
// Parameters: $catalog.
// Returns: nothing.
CREATE (:Unready {name: $catalog, seq: 0, since: datetime()})
