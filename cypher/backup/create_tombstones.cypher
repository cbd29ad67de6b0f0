// Creates the tombstones that do not exist yet.
// Parameters: $catalog, $digests.
// Returns: nothing.
UNWIND $digests AS digest
MERGE (:Tombstone {catalog: $catalog, id: digest})
