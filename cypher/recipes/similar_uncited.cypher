// Finds the nearest papers by the vectors of `voprec`, excluding those that a citation links to the paper.
// Parameters: $catalog, $item.
// Returns: id, title, score.
CYPHER 5
MATCH (model:Model {catalog: $catalog, name: 'voprec'}), (paper:Item {catalog: $catalog, id: $item})
WITH model.property AS property, paper, COUNT { (paper)-[:CITES]-() } AS link_count WHERE paper[property] IS NOT NULL
CALL db.index.vector.queryNodes(property, link_count + 50, paper[property]) YIELD node, score
WHERE node <> paper AND NOT (paper)-[:CITES]-(node) AND NOT coalesce(node.hidden, false)
RETURN node.id AS id, node.title AS title, score ORDER BY score DESC, id LIMIT 10
