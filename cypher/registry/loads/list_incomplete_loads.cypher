// Lists the running and interrupted loads, oldest first.
// Parameters: $catalog.
// Returns: kind, paths (the command-line arguments).
MATCH (incomplete:Load {catalog: $catalog})
RETURN incomplete.kind AS kind, incomplete.paths AS paths ORDER BY incomplete.started_at, incomplete.id
