// Marks an item as deleted and deletes its aliases. A purge job deletes the node and its edges.
// Parameters: $catalog, $id, $label (the catalog's item label).
// Returns: id, or no row if the item does not exist.
MATCH (item:Item {catalog: $catalog, id: $id})
CALL (item) { MATCH (item)<-[:NAMES]-(alias:Alias) DETACH DELETE alias }
REMOVE item:Item:Paper:Article, item:$($label)
SET item:Deleted, item.hidden = true
WITH item MATCH (catalog:Catalog {name: $catalog}) SET catalog.stamp = randomUUID()
RETURN item.id AS id
