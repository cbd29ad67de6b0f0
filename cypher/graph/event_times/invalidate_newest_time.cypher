// Marks the catalog's newest time as unverified if a user has an event or impression at or after it.
// Parameters: $catalog, $id (the user id).
// Returns: nothing.
MATCH (catalog:Catalog {name: $catalog}), (user:User {catalog: $catalog, id: $id})
WITH catalog, user, coalesce(catalog.newest, catalog.pending_newest) / 1000 AS newest
WHERE EXISTS { (user)-[event:INTERACTED]->() WHERE event.at.epochMillis >= newest - 1 }
  OR EXISTS { (user)-[:SAW]->(impression:Impression) WHERE impression.at.epochMillis >= newest - 1 }
REMOVE catalog.newest_verified
