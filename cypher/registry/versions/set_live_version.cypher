// Makes a published or held version live.
// Parameters: $catalog, $property (the version's vector property), $history (the version numbers for rollback,
//   oldest first).
// Returns: version, or no row if it is pruned or unfinished.
// May use the disk reserve.
MATCH (catalog:Catalog {name: $catalog}), (version_node:Version {property: $property})
  WHERE version_node.state IN ['published', 'held']
MERGE (model:Model {catalog: $catalog, name: version_node.name})
SET model.previous = CASE WHEN model.version = version_node.version THEN model.previous ELSE model.version END
SET model.version = version_node.version, model.property = version_node.property, model.history = $history,
  version_node.state = 'published', catalog.stamp = randomUUID()
RETURN version_node.version AS version
