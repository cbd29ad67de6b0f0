// Sets properties of a catalog. The new stamp invalidates the copies that API processes have cached.
// Parameters: $catalog, $changes (a property map).
// Returns: catalog (a property map).
MATCH (catalog_node:Catalog {name: $catalog})
SET catalog_node += $changes, catalog_node.stamp = randomUUID()
RETURN properties(catalog_node) AS catalog
