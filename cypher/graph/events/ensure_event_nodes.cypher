// Looks up or creates the users and items of a batch of events, and marks existing users as changed. It also
// advances the catalog's sequence number, which saves a round trip.
// Parameters: $catalog, $users (ids), $items ([id, first event time]), $seq and $last_seq (the reserved range),
//   $labels, $is_placeholder and $touched (for new items).
// Returns: users ([id, element id, has no events]), items ([id, element id, is placeholder]).
MATCH (catalog:Catalog {name: $catalog}) SET catalog.seq = $last_seq
WITH catalog
CALL () {
  UNWIND $users AS id
  MERGE (user:User {catalog: $catalog, id: id})
  ON MATCH SET user.ew_edited = $seq
  RETURN collect([id, elementId(user), NOT (user)-[:INTERACTED]->()]) AS users
}
CALL () {
  UNWIND $items AS row
  MERGE (item:Item {catalog: $catalog, id: row[0]})
  ON CREATE SET item:$($labels), item.placeholder = $is_placeholder, item.ew_touched = $touched, item.hidden = false
  FOREACH (_ IN CASE WHEN coalesce(row[1] < item.ew_first_at, true) THEN [1] END | SET item.ew_first_at = row[1])
  RETURN collect([row[0], elementId(item), item.placeholder]) AS items
}
RETURN users, items
