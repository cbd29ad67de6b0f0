// Records a worker's heartbeat, and deletes the workers of its role that have had none for an hour.
// Parameters: $role, $name.
// Returns: nothing.
// May use the disk reserve.
MERGE (worker:Worker {role: $role, name: $name}) SET worker.seen_at = datetime()
WITH worker MATCH (stale_worker:Worker {role: $role}) WHERE stale_worker.seen_at < datetime() - duration({hours: 1})
DELETE stale_worker
