// Sets the secret of an owner key.
// Parameters: $id, $hash (the SHA-256 of the secret), $archive_id (the new id of a revoked key that has $id).
// Returns: id, or no row if $hash is revoked or belongs to a key that is not an owner key.
// May use the disk reserve.
WITH 1 AS one
WHERE NOT EXISTS { MATCH (key:Key {hash: $hash}) WHERE key.revoked_at IS NOT NULL OR key.owner IS NULL }
CALL () { MATCH (key:Key {id: $id}) WHERE key.revoked_at IS NOT NULL SET key.id = $archive_id }
MERGE (key:Key {id: $id}) ON CREATE SET key.created_at = datetime()
SET key += {name: 'owner', hash: $hash, owner: true, scopes: ['admin']}
RETURN key.id AS id
