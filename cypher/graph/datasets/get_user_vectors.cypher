// Reads one version's user vectors.
// Parameters: $catalog, $ids (user ids), $property (the vector property).
// Returns: vector (null if missing), one row for each id.
UNWIND $ids AS id
OPTIONAL MATCH (user:User {catalog: $catalog, id: id})
RETURN user[$property] AS vector
