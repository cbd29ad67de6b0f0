// Reads the events of users as parallel lists.
// Parameters: $catalog, $ids (user ids), $missing (the sentinel for a null weight or time).
// Returns: users ([id, item ids, types, weights, milliseconds, sequence numbers]), in one row.
UNWIND $ids AS id
MATCH (user:User {catalog: $catalog, id: id})
CALL (user) {
  MATCH (user)-[event:INTERACTED]->(item:Item)
  RETURN collect(item.id) AS items, collect(coalesce(event.type, '')) AS types,
    collect(coalesce(event.weight, $missing)) AS weights,
    collect(coalesce(event.at.epochMillis, $missing)) AS times, collect(coalesce(event.seq, 0)) AS sequence_numbers
}
RETURN collect([id, items, types, weights, times, sequence_numbers]) AS users
