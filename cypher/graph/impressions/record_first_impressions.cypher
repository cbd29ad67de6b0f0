// Lowers the first known time of items, and updates the time range on the catalog node.
// Parameters: $catalog, $items ([id, microseconds]), $catalog_changes (a property map).
// Returns: nothing.
MATCH (catalog:Catalog {name: $catalog}) SET catalog += $catalog_changes
WITH catalog UNWIND $items AS row
MATCH (item:Item {catalog: $catalog, id: row[0]}) WHERE coalesce(row[1] < item.ew_first_at, true)
SET item.ew_first_at = row[1]
