// Counts the distinct users of each item, up to a limit.
// Parameters: $catalog, $ids (item ids), $limit.
// Returns: counts ([item id, user count]), in one row.
UNWIND $ids AS id
MATCH (item:Item {catalog: $catalog, id: id})
WITH id, COUNT { MATCH (item)<-[:INTERACTED]-(user) RETURN DISTINCT user LIMIT $limit } AS user_count
RETURN collect([id, user_count]) AS counts
