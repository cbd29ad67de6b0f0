// Queries a vector index for one neighbor.
// Parameters: $property (the index name), $vector.
// Returns: count (0 if the index is empty).
CALL db.index.vector.queryNodes($property, 1, $vector) YIELD node
RETURN count(node) AS count
