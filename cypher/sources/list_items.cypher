// Lists the items that a source owns.
// Parameters: $catalog, $source_id.
// Returns: item_ids.
MATCH (item:Item {catalog: $catalog}) WHERE item.id IS NOT NULL AND item.ew_source = $source_id
RETURN collect(item.id) AS item_ids
