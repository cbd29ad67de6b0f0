// Reads the most frequent successors of an item.
// Parameters: $catalog, $id (the item id), $min_users, $limit.
// Returns: id, count (of users).
MATCH (:Item {catalog: $catalog, id: $id})-[edge:FOLLOWED_BY]->(next:Item) WHERE edge.count >= $min_users
RETURN next.id AS id, edge.count AS count ORDER BY count DESC, id LIMIT $limit
