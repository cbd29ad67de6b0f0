// Reads the events of one type for some users.
// Parameters: $catalog, $ids (user ids), $type.
// Returns: id, clicks ([item id, milliseconds or null]).
UNWIND $ids AS id
MATCH (user:User {catalog: $catalog, id: id})
RETURN id, COLLECT { MATCH (user)-[event:INTERACTED {type: $type}]->(item:Item)
  RETURN [item.id, event.at.epochMillis] } AS clicks
