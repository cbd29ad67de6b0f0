// Checks whether a load started or wrote a batch within a timeout.
// Parameters: $catalog, $timeout_seconds.
// Returns: is_active.
RETURN EXISTS {
  MATCH (incomplete:Load {catalog: $catalog})
  WHERE any(time IN [incomplete.started_at, incomplete.active_at]
    WHERE time > datetime() - duration({seconds: $timeout_seconds}))
} AS is_active
