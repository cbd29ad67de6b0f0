// Deletes a batch of the edges of a catalog's nodes, and the weight nodes that they lead to.
// Parameters: $catalog, $element_ids, $limit.
// Returns: count (0 when no edges remain).
UNWIND $element_ids AS element_id
MATCH (node) WHERE elementId(node) = element_id AND node.catalog = $catalog
MATCH (node)-[edge]-(neighbor)
WITH edge, neighbor LIMIT $limit
DELETE edge
FOREACH (weights IN CASE WHEN neighbor:Weights THEN [neighbor] END | DELETE weights)
RETURN count(*) AS count
