// Reads users' events, except clicks that belong to an impression.
// Parameters: $catalog, $user_ids, $min_sequence_number.
// Returns: events (each [user id, item id, type, weight, time in microseconds, repeat, event id, sequence number]).
UNWIND $user_ids AS user_id
MATCH (:User {catalog: $catalog, id: user_id})-[event:INTERACTED]->(item:Item)
WHERE event.seq >= $min_sequence_number AND event.impression IS NULL
RETURN collect([
  user_id, item.id, event.type, toFloat(event.weight), event.at.epochSeconds * 1000000 + event.at.microsecond,
  event.repeat, event.id, event.seq
]) AS events
