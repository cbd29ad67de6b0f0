// Finds the ids that match no item.
// Parameters: $catalog, $ids.
// Returns: id.
UNWIND $ids AS id
WITH id WHERE NOT EXISTS { (:Item {catalog: $catalog, id: id}) }
RETURN id
