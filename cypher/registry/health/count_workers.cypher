// Counts the workers with a recent heartbeat.
// Parameters: $seconds (the maximum heartbeat age), $prefix (of the worker name; ignored for beat, which has none).
// Returns: role, count.
MATCH (worker:Worker) WHERE worker.seen_at > datetime() - duration({seconds: $seconds})
  AND (worker.role = 'beat' OR worker.name STARTS WITH $prefix)
RETURN worker.role AS role, count(*) AS count
