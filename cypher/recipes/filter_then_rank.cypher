// Finds the most similar papers from one year. Filtering after an index search would miss a rare year.
// Parameters: $catalog, $item, $year.
// Returns: id, title, score.
MATCH (model:Model {catalog: $catalog, name: 'voprec'}), (paper:Item {catalog: $catalog, id: $item})
WITH model.property AS property, paper WHERE paper[property] IS NOT NULL
MATCH (other:Item {catalog: $catalog, year: $year})
WHERE other.id <> paper.id AND other[property] IS NOT NULL AND NOT coalesce(other.hidden, false)
RETURN other.id AS id, other.title AS title, vector.similarity.cosine(paper[property], other[property]) AS score
ORDER BY score DESC, id LIMIT 10
