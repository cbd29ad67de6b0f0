// Deletes a model's pointer to its live version. The versions remain.
// Parameters: $catalog, $name (of the model).
// Returns: nothing.
MATCH (catalog:Catalog {name: $catalog}), (model:Model {catalog: $catalog, name: $name})
DETACH DELETE model
SET catalog.stamp = randomUUID()
