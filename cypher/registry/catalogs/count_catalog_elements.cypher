// Counts the nodes and edges of each kind in a catalog.
// Parameters: $catalog.
// Returns: items, placeholders, users, events, impressions, citations, entities, triples, mentions.
CALL () {
  MATCH (item:Item {catalog: $catalog}) WHERE item.id IS NOT NULL
  RETURN count(item) AS nodes, count(CASE WHEN item.placeholder THEN 1 END) AS placeholders,
    sum(COUNT { (item)<-[:INTERACTED]-() }) AS events, sum(COUNT { (item)-[:CITES]->() }) AS citations,
    sum(COUNT { (item)-[:MENTIONS]->() }) AS mentions
}
CALL () {
  MATCH (user:User {catalog: $catalog}) WHERE user.id IS NOT NULL
  RETURN count(user) AS users, sum(COUNT { (user)-[:SAW]->() }) AS impressions
}
CALL () {
  MATCH (entity:Entity {catalog: $catalog}) WHERE entity.id IS NOT NULL
  RETURN count(entity) AS entities, sum(COUNT { (entity)-[:RELATED]->() }) AS triples
}
RETURN nodes - placeholders AS items, placeholders, users, events, impressions, citations, entities, triples, mentions
