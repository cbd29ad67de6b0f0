// Finds the entities that users most often read about directly after an entity.
// Parameters: $catalog, $entity.
// Returns: id, name, count.
MATCH (:Entity {catalog: $catalog, id: $entity})-[edge:READ_WITH]->(next:Entity)
RETURN next.id AS id, next.name AS name, edge.count AS count ORDER BY count DESC, id LIMIT 10
