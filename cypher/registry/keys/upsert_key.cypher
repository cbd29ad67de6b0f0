// Creates or updates a key.
// Parameters: $id, $properties (name, scopes, catalogs, rate, and hash, the SHA-256 of the secret).
// Returns: key (a map of its public properties).
// May use the disk reserve.
MERGE (key_node:Key {id: $id}) ON CREATE SET key_node.created_at = datetime()
SET key_node += $properties
RETURN key_node {.id, .name, .scopes, .catalogs, .rate, .created_at, .revoked_at} AS key
