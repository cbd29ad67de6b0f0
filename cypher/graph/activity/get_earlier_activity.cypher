// Reads the activity of some users on some items and days, up to a given write.
// Parameters: $catalog, $after (the last sequence number), $users ([id, item ids, first day, last day], in UTC days
//   since 1970).
// Returns: events (distinct [item id, type, weight, start of the day in milliseconds, user id]), impression_counts
//   ([item id, start of the day in milliseconds, user id, count]).
RETURN COLLECT {
  UNWIND $users AS row
  MATCH (user:User {catalog: $catalog, id: row[0]})-[event:INTERACTED]->(item)
  WHERE event.seq <= $after AND row[2] * 86400 <= event.at.epochSeconds < (row[3] + 1) * 86400 AND item.id IN row[1]
  RETURN DISTINCT [item.id, event.type, event.weight, event.at.epochSeconds / 86400 * 86400000, user.id]
} AS events, COLLECT {
  UNWIND $users AS row
  MATCH (user:User {catalog: $catalog, id: row[0]})-[:SAW]->(impression)
  WHERE impression.seq <= $after AND row[2] * 86400 <= impression.at.epochSeconds < (row[3] + 1) * 86400
  UNWIND [id IN impression.shown WHERE id IN row[1]] AS item_id
  WITH item_id, impression.at.epochSeconds / 86400 * 86400000 AS day, user.id AS id, count(DISTINCT impression) AS count
  RETURN [item_id, day, id, count]
} AS impression_counts
