// Lists all keys, oldest first.
// Parameters: none.
// Returns: key (a map of its public properties).
MATCH (key_node:Key)
RETURN key_node {.id, .name, .scopes, .catalogs, .rate, .created_at, .revoked_at} AS key ORDER BY key_node.created_at,
  key_node.id
