// Records a source as the owner of items.
// Parameters: $catalog, $source_id, $item_ids.
// Returns: nothing.
UNWIND $item_ids AS item_id
MATCH (item:Item {catalog: $catalog, id: item_id})
SET item.ew_source = $source_id
