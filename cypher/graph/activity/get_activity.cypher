// Reads the timed events and the impressions in a range of writes.
// Parameters: $catalog, $after and $until (exclusive and inclusive sequence numbers).
// Returns: events ([item id, type, weight, milliseconds, user id, has item record]), impressions ([item ids,
//   milliseconds, user id]).
RETURN COLLECT {
  MATCH ()-[event:INTERACTED {catalog: $catalog}]->(item)
  WHERE $after < event.seq <= $until AND event.at IS NOT NULL AND item:Item
  RETURN [item.id, event.type, event.weight, event.at.epochMillis, startNode(event).id,
    NOT coalesce(item.placeholder, false)] ORDER BY event.seq
} AS events, COLLECT {
  MATCH (impression:Impression {catalog: $catalog}) WHERE $after < impression.seq <= $until
  RETURN [impression.shown, impression.at.epochMillis, head([(impression)<-[:SAW]-(user) | user.id])]
    ORDER BY impression.seq, impression.at
} AS impressions
