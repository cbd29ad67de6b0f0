// Lists the versions of a catalog, by model and newest first. A Model node from schema 6 has no history. Its
// previous version is then used, unless that is newer, as after a rollback.
// Parameters: $catalog.
// Returns: version (the node's properties, plus live, previous (live before the last pointer move), leased (its job
//   is running) and the model's rollback history).
MATCH (version_node:Version {catalog: $catalog}) WHERE version_node.name IS NOT NULL
OPTIONAL MATCH (model:Model {catalog: $catalog, name: version_node.name})
RETURN version_node {.*, live: coalesce(model.version = version_node.version, false),
  previous: coalesce(model.previous = version_node.version, false),
  history: coalesce(model.history, [number IN [model.previous] WHERE number < model.version]),
  leased: EXISTS { (:Job {state: 'running', lease: version_node.lease}) }} AS version
ORDER BY version_node.name, version_node.version DESC
