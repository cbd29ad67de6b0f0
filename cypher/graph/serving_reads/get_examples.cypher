// Reads some users who have events, and some visible items with a high degree.
// Parameters: $catalog, $count.
// Returns: users (ids), items ([id, title]).
RETURN COLLECT {
  MATCH (user:User {catalog: $catalog}) WHERE user.id IS NOT NULL AND EXISTS { (user)-[:INTERACTED]->() }
  RETURN user.id LIMIT $count
} AS users, COLLECT {
  MATCH (item:Item {catalog: $catalog})
  WHERE item.id IS NOT NULL AND NOT coalesce(item.placeholder, false) AND NOT coalesce(item.hidden, false)
  WITH item LIMIT 500
  RETURN [item.id, item.title] ORDER BY COUNT { (item)--() } DESC, item.id LIMIT $count
} AS items
