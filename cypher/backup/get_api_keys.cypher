// Reads all API keys except the owner's. The secrets are stored as hashes.
// Parameters: none.
// Returns: keys (property maps).
MATCH (key:Key) WHERE key.owner IS NULL
RETURN collect(properties(key)) AS keys
