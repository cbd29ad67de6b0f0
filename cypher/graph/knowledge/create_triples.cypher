// Creates the missing entities and triples.
// Parameters: $catalog, $entities (ids), $triples ([head index, relation id, tail index]).
// Returns: nothing.
CALL () {
  UNWIND $entities AS id
  MERGE (entity:Entity {catalog: $catalog, id: id})
  RETURN collect(entity) AS entities
}
UNWIND $triples AS triple
WITH entities[triple[0]] AS head, triple[1] AS relation, entities[triple[2]] AS tail
MERGE (head)-[:RELATED {relation: relation}]->(tail)
