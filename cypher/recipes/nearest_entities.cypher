// Finds the nearest neighbors of an entity by the stored vectors of `kge`.
// Parameters: $catalog, $entity.
// Returns: id, name, score.
CYPHER 5
MATCH (model:Model {catalog: $catalog, name: 'kge'}), (entity:Entity {catalog: $catalog, id: $entity})
WITH model.property AS property, entity WHERE entity[property] IS NOT NULL
CALL db.index.vector.queryNodes(property, 50, entity[property]) YIELD node, score
WHERE node <> entity
RETURN node.id AS id, node.name AS name, score ORDER BY score DESC, id LIMIT 10
