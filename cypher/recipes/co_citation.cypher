// Finds the papers that are most often cited together with a paper.
// Parameters: $catalog, $item.
// Returns: id, title, together (a count).
MATCH (paper:Item {catalog: $catalog, id: $item})<-[:CITES]-(citing:Item)-[:CITES]->(other:Item)
WHERE NOT other.placeholder AND NOT coalesce(other.hidden, false)
RETURN other.id AS id, other.title AS title, count(citing) AS together ORDER BY together DESC, id LIMIT 10
