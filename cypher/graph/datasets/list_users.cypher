// Lists the users of a catalog as parallel lists.
// Parameters: $catalog.
// Returns: ids, counts (of events).
MATCH (user:User {catalog: $catalog}) WHERE user.id IS NOT NULL
RETURN collect(user.id) AS ids, collect(COUNT { (user)-[:INTERACTED]->() }) AS counts
