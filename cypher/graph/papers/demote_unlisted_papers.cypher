// Converts one batch of papers to placeholders, for a catalog whose papers so far come only from citations.
// Parameters: $catalog, $limit.
// Returns: count.
MATCH (item:Item:Paper {catalog: $catalog}) WHERE item.id IS NOT NULL AND NOT item.placeholder
WITH item LIMIT $limit
SET item.placeholder = true
RETURN count(*) AS count
