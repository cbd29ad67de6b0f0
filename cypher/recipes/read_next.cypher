// Finds the items that the most users read directly after an item. Unlike /next, it has no three-user minimum.
// Parameters: $catalog, $item.
// Returns: id, title, count.
MATCH (:Item {catalog: $catalog, id: $item})-[edge:FOLLOWED_BY]->(next:Item)
WHERE NOT next.placeholder AND NOT coalesce(next.hidden, false) AND coalesce(next.expires_at > datetime(), true)
RETURN next.id AS id, next.title AS title, edge.count AS count ORDER BY count DESC, id LIMIT 10
