// Converts a reserved name to a catalog, unless a drop was requested after the reservation.
// Parameters: $catalog, $properties.
// Returns: name; no row if the catalog was dropped.
MATCH (catalog:Unready {name: $catalog})
WHERE NOT EXISTS { MATCH (job:Job {catalog: $catalog, kind: 'drop'}) WHERE job.created_at >= catalog.since }
REMOVE catalog:Unready
SET catalog = $properties, catalog:Catalog, catalog.stamp = randomUUID()
RETURN catalog.name AS name
