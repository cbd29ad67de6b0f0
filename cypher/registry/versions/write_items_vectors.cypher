// Sets $property to $vectors on the items $ids of $catalog.
UNWIND range(0, size($ids) - 1) AS n
MATCH (node:Item {catalog: $catalog, id: $ids[n]})
CALL db.create.setNodeVectorProperty(node, $property, $vectors[n])
