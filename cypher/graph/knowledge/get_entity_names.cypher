// Reads the names of entities.
// Parameters: $catalog, $ids.
// Returns: id, name.
UNWIND $ids AS id
MATCH (entity:Entity {catalog: $catalog, id: id})
RETURN id, entity.name AS name
