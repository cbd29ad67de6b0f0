// Updates the heartbeat of a running load.
// Parameters: $catalog, $arguments.
// Returns: nothing.
MATCH (incomplete:Load {catalog: $catalog, paths: $arguments})
SET incomplete.active_at = datetime()
