// Deletes one batch of expired idempotency keys.
// Parameters: $seconds (the retention period), $limit.
// Returns: count.
MATCH (record:IdempotencyKey) WHERE record.created_at < timestamp() - $seconds * 1000
WITH record LIMIT $limit
DELETE record
RETURN count(*) AS count
