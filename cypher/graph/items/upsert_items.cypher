// Creates or updates items. An item whose text changes gets a new revision; any other is marked as touched.
// Parameters: $catalog, $items (maps with id and fields), $labels, $seq (the first of one sequence number for each
//   item).
// Returns: revision (the highest new one, or null).
UNWIND range(0, size($items) - 1) AS row_index
WITH row_index, $items[row_index] AS row
MERGE (item:Item {catalog: $catalog, id: row.id})
ON CREATE SET item.hidden = false
WITH row_index, row, item, coalesce(item.placeholder, true) OR any(field IN ['title', 'text', 'authors', 'categories']
  WHERE field IN keys(row.fields) AND coalesce(item[field], '') <> coalesce(row.fields[field], '')) AS is_changed
SET item:$($labels), item += row.fields, item.placeholder = false,
  item.ew_touched = CASE WHEN NOT is_changed THEN $seq END
WITH row_index, item WHERE is_changed
SET item.ew_revision = $seq + row_index
RETURN max(item.ew_revision) AS revision
