// Deletes triples.
// Parameters: $catalog, $edges (each [head id, relation, tail id]).
// Returns: deleted_count, revision (null, because no item changes).
UNWIND range(0, size($edges) - 1) AS edge_index
MATCH (head:Entity {catalog: $catalog, id: $edges[edge_index][0]}),
  (tail:Entity {catalog: $catalog, id: $edges[edge_index][-1]})
MATCH (head)-[edge:RELATED {relation: $edges[edge_index][1]}]->(tail)
DELETE edge
RETURN count(*) AS deleted_count, null AS revision
