// Reads the server's clock.
// Parameters: none.
// Returns: now.
RETURN datetime() AS now
