// Recommends items to a user from the vector index of a model's live version.
// Parameters: $catalog, $model, $user.
// Returns: id, title, score.
CYPHER 5
MATCH (model:Model {catalog: $catalog, name: $model}), (user:User {catalog: $catalog, id: $user})
WITH model.property AS property, user, COUNT { (user)-[:INTERACTED]->() } AS seen_count WHERE user[property] IS NOT NULL
CALL db.index.vector.queryNodes(property, seen_count + 50, user[property]) YIELD node, score
WHERE NOT (user)-[:INTERACTED]->(node) AND NOT coalesce(node.hidden, false)
  AND coalesce(node.expires_at > datetime(), true)
RETURN node.id AS id, node.title AS title, score ORDER BY score DESC, id LIMIT 10
