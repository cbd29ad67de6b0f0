// Finds the users who have events on deleted items.
// Parameters: $catalog.
// Returns: ids.
MATCH (:Deleted {catalog: $catalog})<-[:INTERACTED]-(user:User)
RETURN collect(DISTINCT user.id) AS ids
