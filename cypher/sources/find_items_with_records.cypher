// Finds the items that have an item record, as opposed to being only referenced by an event or a citation.
// Parameters: $catalog, $item_ids.
// Returns: item_ids.
UNWIND $item_ids AS item_id
MATCH (item:Item {catalog: $catalog, id: item_id})
WHERE NOT coalesce(item.placeholder, false) AND (item.ew_revision IS NOT NULL
  OR any(key IN keys(item) WHERE NOT (key IN ['catalog', 'id', 'hidden', 'placeholder'] OR key STARTS WITH 'ew_')))
RETURN collect(item_id) AS item_ids
