// Reads a user's events in history order, unless the history version is unchanged.
// Parameters: $catalog, $user (an id), $cached_version (or null), $after (reads only events with a higher sequence
//   number, or null).
// Returns: watermark, history_version ([event count, edit marker]), reweighted (the sequence number of the last
//   weight change), events ([item id or null if deleted, type, weight, milliseconds]).
MATCH (catalog:Catalog {name: $catalog})
OPTIONAL MATCH (user:User {catalog: $catalog, id: $user})
WITH [catalog.stamp, catalog.seq, catalog.oldest, catalog.newest] AS watermark, user,
  [COUNT { (user)-[:INTERACTED]->() }, user.ew_edited] AS history_version
RETURN watermark, history_version, user.ew_reweighted AS reweighted, COLLECT {
  WITH user, history_version WHERE coalesce(history_version <> $cached_version, true)
  MATCH (user)-[event:INTERACTED]->(item) WHERE $after IS NULL OR event.seq > $after
  RETURN [CASE WHEN item:Item THEN item.id END, event.type, event.weight, event.at.epochMillis]
  ORDER BY event.at IS NOT NULL, event.at, event.seq
} AS events
