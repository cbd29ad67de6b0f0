// Sets the final state of a version that is being written.
// Parameters: $catalog, $property (the version's vector property), $state ('published' or 'held'), $reason (for
//   holding it, or null).
// Returns: is_superseded (whether a later version of the model is live).
MATCH (version:Version {property: $property, state: 'writing'})
SET version.state = $state, version.reason = $reason
RETURN EXISTS { MATCH (model:Model {catalog: $catalog, name: version.name})
  WHERE model.version > version.version } AS is_superseded
