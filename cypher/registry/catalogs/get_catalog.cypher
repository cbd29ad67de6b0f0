// Reads a catalog and its live versions in one query.
// Parameters: $catalog.
// Returns: catalog, versions (property maps).
MATCH (catalog_node:Catalog {name: $catalog})
WITH properties(catalog_node) AS catalog
RETURN catalog, COLLECT {
  MATCH (model:Model {catalog: $catalog}) WHERE model.name IS NOT NULL
  WITH model.property AS property
  MATCH (version:Version {property: property})
  RETURN properties(version) ORDER BY version.name
} AS versions
