// Sets the Article label on items of a news catalog, and removes it in any other catalog.
// Parameters: $catalog, $ids (item ids).
// Returns: nothing.
MATCH (catalog:Catalog {name: $catalog})
UNWIND $ids AS id
MATCH (item:Item {catalog: $catalog, id: id})
FOREACH (_ IN CASE WHEN catalog.news THEN [1] END | SET item:Article)
FOREACH (_ IN CASE WHEN NOT catalog.news THEN [1] END | REMOVE item:Article)
