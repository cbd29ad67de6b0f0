// Reads the text fields and entity mentions of items.
// Parameters: $catalog, $ids (item ids).
// Returns: id, title, text, authors, categories, mentions ([entity id, surface forms]).
UNWIND $ids AS id
MATCH (item:Item {catalog: $catalog, id: id})
RETURN id, item.title AS title, item.text AS text, item.authors AS authors, item.categories AS categories,
  COLLECT { MATCH (item)-[mention:MENTIONS]->(entity:Entity)
    RETURN [entity.id, coalesce(mention.surfaces, [entity.name])] } AS mentions
