// Evaluates filters. A filter is a disjunction of conjunctions of conditions [field, operator, value, is negated].
// Parameters: $catalog, $filters, $ids (the items to test, or null for all with a record), $cutoff (the earliest
//   publication time in a full scan, in microseconds, or null), $after (also tests the items that changed after this
//   sequence number).
// Returns: filter_index, ids.
CALL () {
  UNWIND $ids AS id MATCH (item:Item {catalog: $catalog, id: id}) RETURN item
  UNION ALL
  MATCH (item:Item {catalog: $catalog}) WHERE item.ew_revision > $after RETURN item
  UNION ALL
  MATCH (item:Item {catalog: $catalog}) WHERE item.ew_touched > $after RETURN item
  UNION ALL
  WITH 1 AS one WHERE $ids IS NULL
  MATCH (item:Item {catalog: $catalog}) WHERE item.id IS NOT NULL AND NOT coalesce(item.placeholder, false)
    AND ($cutoff IS NULL OR coalesce(item.published_at.epochMillis * 1000 >= $cutoff, item.ew_first_at >= $cutoff,
      true))
  RETURN item
}
UNWIND range(0, size($filters) - 1) AS filter_index
WITH item, filter_index WHERE any(conditions IN $filters[filter_index]
  WHERE all(condition IN conditions WHERE condition[3] <> coalesce(CASE condition[1]
  WHEN 'in' THEN item[condition[0]] IN condition[2]
  WHEN 'has' THEN any(value IN item[condition[0]] WHERE value IN condition[2])
  WHEN '<' THEN item[condition[0]] < condition[2]
  WHEN '<=' THEN item[condition[0]] <= condition[2]
  WHEN '>' THEN item[condition[0]] > condition[2]
  WHEN '>=' THEN item[condition[0]] >= condition[2]
  ELSE item[condition[0]] IS NULL END, false)))
RETURN filter_index, collect(item.id) AS ids
