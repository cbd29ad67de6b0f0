// Revokes a key and every key with the same secret. The nodes are kept, so that neither a restore nor a restart
// makes the secret valid again.
// Parameters: $id.
// Returns: key (a map of its public properties).
MATCH (key_node:Key {id: $id})
CALL (key_node) { MATCH (duplicate:Key {hash: key_node.hash})
  SET duplicate.revoked_at = coalesce(duplicate.revoked_at, datetime()) }
RETURN key_node {.id, .name, .scopes, .catalogs, .rate, .created_at, .revoked_at} AS key
