// Reads the events of a sample of the users of each item.
// Parameters: $catalog, $ids (item ids), $limit (users for each item).
// Returns: events ([item id, type, weight, milliseconds, user id, the user's event count]).
UNWIND $ids AS id
MATCH (item:Item {catalog: $catalog, id: id})
CALL (item) { MATCH (item)<-[:INTERACTED]-(user:User) RETURN DISTINCT user LIMIT $limit }
CALL (item, user) { MATCH (user)-[event:INTERACTED]->(item) RETURN event LIMIT 50 }
RETURN collect([id, event.type, event.weight, event.at.epochMillis, user.id,
  COUNT { (user)-[:INTERACTED]->() }]) AS events
