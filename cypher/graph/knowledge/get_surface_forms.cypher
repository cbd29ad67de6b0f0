// Reads the entity names, and the surface forms in user-supplied mentions.
// Parameters: $catalog.
// Returns: text, entity_id, mention_count (0 for a name).
MATCH (entity:Entity {catalog: $catalog}) WHERE entity.id IS NOT NULL AND entity.name IS NOT NULL
RETURN entity.name AS text, entity.id AS entity_id, 0 AS mention_count
UNION ALL
MATCH (entity:Entity {catalog: $catalog})<-[mention:MENTIONS]-(item:Item) WHERE entity.id IS NOT NULL
  AND item.ew_annotated
UNWIND mention.surfaces AS text
RETURN text, entity.id AS entity_id, count(*) AS mention_count
