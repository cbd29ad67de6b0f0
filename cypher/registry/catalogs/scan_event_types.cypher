// Reads a catalog's registered event types, or scans its events if it has no registry yet.
// Parameters: $catalog, $limit (for the scan).
// Returns: names.
MATCH (catalog:Catalog {name: $catalog})
RETURN coalesce(catalog.event_types, []) + COLLECT {
  WITH catalog WHERE catalog.event_types IS NULL
  MATCH (user:User {catalog: catalog.name})-[event:INTERACTED]->() WHERE user.id IS NOT NULL AND event.type IS NOT NULL
  RETURN DISTINCT event.type LIMIT $limit
} AS names
