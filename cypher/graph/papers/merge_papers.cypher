// Moves the edges of a duplicate paper, and the fields that the kept one lacks, to the kept one. Deletes the
// duplicate.
// Parameters: $catalog, $kept and $duplicate (item ids), $seq (the new revision).
// Returns: nothing.
MATCH (kept:Item {catalog: $catalog, id: $kept}), (duplicate:Item {catalog: $catalog, id: $duplicate})
CALL (kept, duplicate) { MATCH (duplicate)-[:CITES]->(cited) WHERE cited <> kept MERGE (kept)-[:CITES]->(cited) }
CALL (kept, duplicate) { MATCH (duplicate)<-[:CITES]-(citing) WHERE citing <> kept MERGE (kept)<-[:CITES]-(citing) }
CALL (kept, duplicate) { MATCH (duplicate)<-[:NAMES]-(alias) MERGE (kept)<-[:NAMES]-(alias) }
CALL (kept, duplicate) {
  MATCH (duplicate)-[mention:MENTIONS]->(entity)
  MERGE (kept)-[moved:MENTIONS]->(entity) ON CREATE SET moved = properties(mention)
}
CALL (kept, duplicate) {
  MATCH (duplicate)<-[event:INTERACTED]-(user)
  WITH user, event, properties(event) AS event_properties
  DELETE event
  CREATE (kept)<-[moved:INTERACTED]-(user) SET moved = event_properties
}
WITH kept, duplicate, properties(kept) AS kept_properties, properties(duplicate) AS duplicate_properties
DETACH DELETE duplicate
SET kept += duplicate_properties
SET kept += kept_properties, kept.hidden = coalesce(kept_properties.hidden, false)
  OR coalesce(duplicate_properties.hidden, false),
  kept.ew_revision = $seq
