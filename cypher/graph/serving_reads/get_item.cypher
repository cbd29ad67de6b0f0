// Reads one item.
// Parameters: $catalog, $id, $fields (property names), $include_links.
// Returns: values (of $fields), placeholder, entities (maps with id and name), links (ids of citing and cited
//   items).
MATCH (item:Item {catalog: $catalog, id: $id})
RETURN [field IN $fields | item[field]] AS values, coalesce(item.placeholder, false) AS placeholder,
  COLLECT { MATCH (item)-[:MENTIONS]->(entity:Entity) RETURN entity {.id, .name} ORDER BY entity.id } AS entities,
  CASE WHEN $include_links THEN COLLECT { MATCH (item)-[:CITES]-(other:Item) RETURN other.id } ELSE [] END AS links
