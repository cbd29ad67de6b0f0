// Finds the digests that belong to erased users.
// Parameters: $catalog, $ids (digests).
// Returns: ids.
UNWIND $ids AS id
MATCH (:Tombstone {catalog: $catalog, id: id})
RETURN collect(id) AS ids
