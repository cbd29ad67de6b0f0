// Lists the entities of a catalog.
// Parameters: $catalog.
// Returns: ids.
MATCH (entity:Entity {catalog: $catalog}) WHERE entity.id IS NOT NULL
RETURN collect(entity.id) AS ids
