// Finds the nearest neighbors of an item by the stored vectors of a model.
// Parameters: $catalog, $model, $item.
// Returns: id, title, score.
CYPHER 5
MATCH (model:Model {catalog: $catalog, name: $model}), (item:Item {catalog: $catalog, id: $item})
WITH model.property AS property, item WHERE item[property] IS NOT NULL
CALL db.index.vector.queryNodes(property, 50, item[property]) YIELD node, score
WHERE node <> item AND NOT coalesce(node.hidden, false) AND coalesce(node.expires_at > datetime(), true)
RETURN node.id AS id, node.title AS title, score ORDER BY score DESC, id LIMIT 10
