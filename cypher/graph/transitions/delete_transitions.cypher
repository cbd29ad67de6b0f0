// Deletes one batch of FOLLOWED_BY and READ_WITH edges, unless the catalog has a transition state again.
// Parameters: $catalog, $limit.
// Returns: count.
MATCH (catalog:Catalog {name: $catalog}) WHERE catalog.transition_state IS NULL
CALL () {
  MATCH (item:Item {catalog: $catalog})-[edge:FOLLOWED_BY]->() WHERE item.id IS NOT NULL RETURN edge
  UNION ALL
  MATCH (entity:Entity {catalog: $catalog})-[edge:READ_WITH]->() WHERE entity.id IS NOT NULL RETURN edge
}
WITH edge LIMIT $limit
DELETE edge
RETURN count(*) AS count
