// Stores the records of idempotency keys.
// Parameters: $catalog, $records ([key digest, request digest, result as JSON]).
// Returns: nothing.
UNWIND $records AS row
CREATE (:IdempotencyKey {catalog: $catalog, id: row[0], request_digest: row[1], result: row[2],
  created_at: timestamp()})
