// Creates the API keys that the database does not have. A key that is revoked on either side ends up revoked.
// Parameters: $keys (property maps).
// Returns: key (id, name, scopes, catalogs) for each created key that is not revoked.
UNWIND $keys AS backup_key
WITH backup_key, NOT EXISTS { (:Key {id: backup_key.id}) } AS is_new
MERGE (stored_key:Key {id: backup_key.id})
ON CREATE SET stored_key = backup_key
ON MATCH SET stored_key.revoked_at = coalesce(stored_key.revoked_at, backup_key.revoked_at)
WITH stored_key, is_new WHERE is_new AND stored_key.revoked_at IS NULL
RETURN stored_key {.id, .name, .scopes, .catalogs} AS key ORDER BY stored_key.created_at, stored_key.id
