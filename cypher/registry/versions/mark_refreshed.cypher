// Records the last item change that a live version has vectors for.
// Parameters: $catalog, $name (of the model), $property (the version's vector property), $revision.
// Returns: version, or no row if it is not live or has already reached $revision.
MATCH (catalog:Catalog {name: $catalog}), (:Model {catalog: $catalog, name: $name, property: $property})
MATCH (version_node:Version {property: $property}) WHERE version_node.refreshed < $revision
SET version_node.refreshed = $revision, catalog.stamp = randomUUID()
RETURN version_node.version AS version
