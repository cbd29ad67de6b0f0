// Adds to READ_WITH counts, deletes the edges that reach 0, and marks both entities as changed.
// Parameters: $catalog, $changes ([source id, target id, increment]), $seq (the new transitions revision).
// Returns: nothing.
// May use the disk reserve.
UNWIND $changes AS change
MATCH (source:Entity {catalog: $catalog, id: change[0]}), (target:Entity {catalog: $catalog, id: change[1]})
MERGE (source)-[edge:READ_WITH]->(target)
SET edge.count = coalesce(edge.count, 0) + change[2], source.ew_transitions = $seq, target.ew_transitions = $seq
WITH edge WHERE edge.count <= 0
DELETE edge
