// Reads the records of idempotency keys.
// Parameters: $catalog, $ids (key digests).
// Returns: id, request_digest, result (JSON).
UNWIND $ids AS id
MATCH (record:IdempotencyKey {catalog: $catalog, id: id})
RETURN id, record.request_digest AS request_digest, record.result AS result
