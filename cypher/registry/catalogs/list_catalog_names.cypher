// Lists all catalogs, sorted.
// Parameters: none.
// Returns: name.
MATCH (catalog:Catalog) RETURN catalog.name AS name ORDER BY name
