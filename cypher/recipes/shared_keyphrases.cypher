// Finds the items that share keyphrases with an item. A rare phrase has a higher weight.
// Parameters: $catalog, $item.
// Returns: id, title, shared (the phrases), score.
MATCH (:Item {catalog: $catalog, id: $item})-[:HAS_KEYPHRASE]->(phrase)<-[:HAS_KEYPHRASE]-(other:Item)
WHERE NOT coalesce(other.hidden, false)
RETURN other.id AS id, other.title AS title, collect(phrase.text) AS shared,
  sum(1 / log(COUNT { (phrase)<-[:HAS_KEYPHRASE]-() })) AS score
ORDER BY score DESC, id LIMIT 10
