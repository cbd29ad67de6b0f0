// Samples the users of each item, and reads their events on it and on other items.
// Parameters: $catalog, $ids (item ids), $allowed_ids (the other items, or null for all), $types (or null for all),
//   $excluded_user (or null), $max_users and $event_budget (the size of a sample), $min_events (the sampled events
//   that an item needs).
// Returns: id, items ([item id, its total event count, [[type, weight, milliseconds, user id]]]).
WITH COLLECT { UNWIND $allowed_ids AS id MATCH (other:Item {catalog: $catalog, id: id}) RETURN other } AS allowed_items
UNWIND $ids AS id
MATCH (item:Item {catalog: $catalog, id: id})
CALL (item, allowed_items) {
  MATCH (item)<-[source_event:INTERACTED]-(user:User)
  WITH DISTINCT user, $types IS NULL OR source_event.type IN $types AS has_type LIMIT 50 * $max_users
  WITH user WHERE has_type AND ($excluded_user IS NULL OR user.id <> $excluded_user)
  WITH DISTINCT user LIMIT $max_users
  WITH user, COUNT { (user)-[:INTERACTED]->() } AS history_length
  WITH collect(user) AS users, avg(CASE WHEN history_length < 300 THEN history_length ELSE 300 END) AS mean_length
  UNWIND users[..toInteger($event_budget / mean_length)] AS user
  CALL (user, item) {
    MATCH (user)-[event:INTERACTED]->(item) RETURN event, item AS other LIMIT 50
    UNION ALL
    MATCH (user)-[event:INTERACTED]->(other) WITH event, other LIMIT 300
    WITH event, other WHERE other <> item
    RETURN event, other
  }
  WITH other, collect(event) AS sampled_events
  WITH other, sampled_events WHERE size(sampled_events) >= $min_events
    AND (other = item OR $allowed_ids IS NULL OR other IN allowed_items) AND other:Item
  WITH other, sampled_events, COUNT { (other)<-[:INTERACTED]-() } AS event_count
  RETURN collect([other.id, event_count,
    [event IN sampled_events WHERE $types IS NULL OR event.type IN $types
      | [event.type, event.weight, event.at.epochMillis, startNode(event).id]]]) AS items
}
RETURN id, items
