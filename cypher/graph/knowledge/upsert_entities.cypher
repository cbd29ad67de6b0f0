// Creates or updates entities. A null keeps the stored value.
// Parameters: $catalog, $entities ([id, name, vector]).
// Returns: nothing.
UNWIND $entities AS row
MERGE (entity:Entity {catalog: $catalog, id: row[0]})
SET entity.name = coalesce(row[1], entity.name)
WITH entity, row WHERE row[2] IS NOT NULL
CALL db.create.setNodeVectorProperty(entity, 'vector', row[2])
