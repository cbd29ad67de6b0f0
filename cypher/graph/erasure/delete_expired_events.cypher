// Deletes users' events and impressions before a cutoff, and then the users without any. An untimed event expires by
// its ingestion time, which is set to the current time if it is missing.
// Parameters: $catalog, $user_ids, $cutoff_millis.
// Returns: nothing.
UNWIND $user_ids AS user_id
MATCH (user:User {catalog: $catalog, id: user_id})
CALL (user) {
  MATCH (user)-[event:INTERACTED]->() WHERE event.at IS NULL AND event.ingested_at IS NULL
  SET event.ingested_at = datetime()
}
CALL (user) {
  MATCH (user)-[event:INTERACTED]->()
  WHERE coalesce(event.at, event.ingested_at) < datetime({epochMillis: $cutoff_millis})
  DELETE event
}
CALL (user) {
  MATCH (user)-[:SAW]->(impression:Impression) WHERE impression.at < datetime({epochMillis: $cutoff_millis})
  DETACH DELETE impression
}
SET user.ew_edited = $cutoff_millis
WITH user WHERE NOT (user)--()
DELETE user
