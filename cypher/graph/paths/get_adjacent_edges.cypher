// Reads a sample of the citation, mention, keyphrase and transition edges of items.
// Parameters: $catalog, $ids (item ids), $limit (for each type and direction).
// Returns: id, edges ([type, is outgoing, neighbor label, neighbor id, neighbor name, degree or transition count]).
UNWIND $ids AS id
MATCH (item:Item {catalog: $catalog, id: id})
RETURN id, COLLECT {
  MATCH (item)-[:CITES]->(neighbor:Item) WHERE NOT coalesce(neighbor.hidden, false) WITH neighbor LIMIT $limit
  RETURN ['CITES', true, 'Item', neighbor.id, neighbor.title, COUNT { (neighbor)<-[:CITES]-() }] AS row
  UNION ALL
  MATCH (item)<-[:CITES]-(neighbor:Item) WHERE NOT coalesce(neighbor.hidden, false) WITH neighbor LIMIT $limit
  RETURN ['CITES', false, 'Item', neighbor.id, neighbor.title, COUNT { (neighbor)-[:CITES]->() }] AS row
  UNION ALL
  MATCH (item)-[:MENTIONS]->(neighbor:Entity) WITH neighbor LIMIT $limit
  RETURN ['MENTIONS', true, 'Entity', neighbor.id, neighbor.name, COUNT { (neighbor)<-[:MENTIONS]-() }] AS row
  UNION ALL
  MATCH (item)-[edge:HAS_KEYPHRASE]->(neighbor) WITH neighbor ORDER BY edge.rank LIMIT $limit
  RETURN ['HAS_KEYPHRASE', true, 'Keyphrase', neighbor.id, neighbor.text,
    COUNT { (neighbor)<-[:HAS_KEYPHRASE]-() }] AS row
  UNION ALL
  MATCH (item)-[edge:FOLLOWED_BY]->(neighbor:Item) WITH edge, neighbor LIMIT 10 * $limit
  WITH edge, neighbor WHERE edge.count > 1 AND NOT coalesce(neighbor.hidden, false)
  RETURN ['FOLLOWED_BY', true, 'Item', neighbor.id, neighbor.title, edge.count] AS row
    ORDER BY edge.count DESC LIMIT $limit
} AS edges
