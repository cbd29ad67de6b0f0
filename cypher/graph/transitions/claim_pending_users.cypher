// Reads the events of users for a recount, and marks the users as counted. Deletes the events that are withdrawn,
// are on deleted items, or belong to $ids and precede $before. The element ids stay valid because the catalog is
// locked.
// Parameters: $catalog, $limit (of pending users), $ids (further users), $before (milliseconds, or null for all
//   events), $seq (the sequence number of this count).
// Returns: id, excluded (the sequence numbers that the previous count excluded), events ([item element id, seconds,
//   predates the previous count, is retained, type, weight, sequence number]).
CALL () {
  MATCH (user:User {ew_uncounted_in: $catalog}) RETURN user LIMIT $limit
  UNION
  UNWIND $ids AS id MATCH (user:User {catalog: $catalog, id: id}) RETURN user
}
WITH user, coalesce(user.ew_counted, 0) AS last_counted, user.id IN $ids AS is_requested
WITH user, COLLECT {
  MATCH (user)-[event:INTERACTED]->(item)
  WITH event, item, item:Item AND event.ew_withdrawn IS NULL
    AND NOT (is_requested AND ($before IS NULL
      OR coalesce(event.at.epochMillis < $before, event.ingested_at.epochMillis < $before, false))) AS is_retained
  RETURN [elementId(item), event.at.epochSeconds + event.at.microsecond / 1e6, coalesce(event.seq, 1) <= last_counted,
    is_retained, event.type, event.weight, coalesce(event.seq, 1), event]
  ORDER BY event.at IS NOT NULL, event.at, event.seq
} AS events
SET user.ew_counted = $seq, user.ew_uncounted_in = null
FOREACH (event IN [row IN events WHERE NOT row[3] | row[7]] | DELETE event)
RETURN user.id AS id, coalesce(user.ew_excluded, []) AS excluded, [row IN events | row[..7]] AS events
