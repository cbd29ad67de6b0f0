// Reads the items that changed after a revision, in revision order.
// Parameters: $catalog, $after, $limit, $unannotated (whether to omit items with user-supplied mentions).
// Returns: id, revision, placeholder, links (ids of citing and cited items).
MATCH (item:Item {catalog: $catalog}) WHERE item.ew_revision > $after
  AND NOT ($unannotated AND item.ew_annotated IS NOT NULL)
WITH item ORDER BY item.ew_revision LIMIT $limit
RETURN item.id AS id, item.ew_revision AS revision, coalesce(item.placeholder, false) AS placeholder,
  COLLECT { MATCH (item)-[:CITES]-(other:Item) RETURN DISTINCT other.id LIMIT 1000 } AS links
