// Reads the impressions of users.
// Parameters: $catalog, $ids (user ids), $until (the last sequence number).
// Returns: time_ms, user_id, id, shown, clicked.
UNWIND $ids AS user_id
MATCH (:User {catalog: $catalog, id: user_id})-[:SAW]->(impression:Impression)
  WHERE coalesce(impression.seq, 0) <= $until
RETURN impression.at.epochMillis AS time_ms, user_id, impression.id AS id, impression.shown AS shown,
  impression.clicked AS clicked
