// Locks a catalog until the transaction ends, and reserves sequence numbers.
// Parameters: $catalog, $reserve (their count).
// Returns: catalog (a property map), or no row if it does not exist or was dropped during the wait for the lock.
MATCH (catalog_node:Catalog {name: $catalog})
SET catalog_node.seq = catalog_node.seq + $reserve
WITH catalog_node WHERE 'Catalog' IN labels(catalog_node)
RETURN properties(catalog_node) AS catalog
