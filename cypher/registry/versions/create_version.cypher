// Creates the next version of a model, in the state 'writing'.
// Parameters: $catalog, $name (of the model), $prefix (of the vector property), $lease (of the writing job),
//   $properties.
// Returns: property, version.
OPTIONAL MATCH (existing:Version {catalog: $catalog, name: $name})
WITH coalesce(max(existing.version), 0) + 1 AS version
CREATE (version_node:Version {catalog: $catalog, name: $name, version: version, property: $prefix + version})
SET version_node += $properties
SET version_node.refreshed = version_node.revision, version_node.state = 'writing', version_node.lease = $lease,
  version_node.weights_id = randomUUID(), version_node.created_at = datetime()
RETURN version_node.property AS property, version_node.version AS version
