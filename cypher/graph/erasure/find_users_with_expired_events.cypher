// Finds the users of up to $limit events and up to $limit impressions before a cutoff.
// Parameters: $catalog, $cutoff_millis, $limit.
// Returns: user_ids.
CALL () {
  MATCH (user)-[event:INTERACTED {catalog: $catalog}]->()
  WHERE event.seq IS NOT NULL AND event.at < datetime({epochMillis: $cutoff_millis}) AND user:User
  RETURN user LIMIT $limit
  UNION
  MATCH (impression:Impression {catalog: $catalog})
  WHERE impression.id IS NOT NULL AND impression.at < datetime({epochMillis: $cutoff_millis})
  MATCH (user:User)-[:SAW]->(impression)
  RETURN user LIMIT $limit
}
RETURN collect(user.id) AS user_ids
