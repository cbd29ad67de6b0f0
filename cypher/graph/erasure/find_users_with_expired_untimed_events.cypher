// Finds the users with an untimed event whose ingestion time is missing or before a cutoff.
// Parameters: $catalog, $cutoff_millis.
// Returns: user_ids.
MATCH (user:User {catalog: $catalog})
WHERE user.id IS NOT NULL AND EXISTS {
  MATCH (user)-[event:INTERACTED]->()
  WHERE event.at IS NULL AND coalesce(event.ingested_at.epochMillis < $cutoff_millis, true)
}
RETURN collect(user.id) AS user_ids
