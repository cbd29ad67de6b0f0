// Sets $property to $vectors on the entities $ids of $catalog.
UNWIND range(0, size($ids) - 1) AS n
MATCH (node:Entity {catalog: $catalog, id: $ids[n]})
CALL db.create.setNodeVectorProperty(node, $property, $vectors[n])
