// Deletes one batch of the edges of nodes that are marked as deleted.
// Parameters: $catalog, $nodes (element ids), $limit.
// Returns: count.
UNWIND $nodes AS element_id
MATCH (node:Deleted {catalog: $catalog})-[edge]-() WHERE elementId(node) = element_id
WITH DISTINCT edge LIMIT $limit
DELETE edge
RETURN count(*) AS count
