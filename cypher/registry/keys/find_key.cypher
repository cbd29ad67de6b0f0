// Finds an active key.
// Parameters: $hash (the SHA-256 of its secret).
// Returns: id, scopes, catalogs, rate.
MATCH (key:Key {hash: $hash}) WHERE key.revoked_at IS NULL
RETURN key.id AS id, key.scopes AS scopes, key.catalogs AS catalogs, key.rate AS rate LIMIT 1
