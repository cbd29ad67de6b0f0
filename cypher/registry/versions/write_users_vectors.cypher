// Stores a version's user vectors.
// Parameters: $catalog, $property (the version's vector property), $ids and $vectors (parallel lists).
// Returns: nothing.
UNWIND range(0, size($ids) - 1) AS row_index
MATCH (node:User {catalog: $catalog, id: $ids[row_index]})
CALL db.create.setNodeVectorProperty(node, $property, $vectors[row_index])
