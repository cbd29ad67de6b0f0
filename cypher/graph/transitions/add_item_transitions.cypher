// Adds to FOLLOWED_BY counts, deletes the edges that reach 0, and marks the targets as changed.
// Parameters: $changes ([source element id, target element id, increment]), $seq (the new transitions revision).
// Returns: nothing.
// May use the disk reserve.
UNWIND $changes AS change
MATCH (source) WHERE elementId(source) = change[0]
MATCH (target) WHERE elementId(target) = change[1]
MERGE (source)-[edge:FOLLOWED_BY]->(target)
SET edge.count = coalesce(edge.count, 0) + change[2], target.ew_transitions = $seq
WITH edge WHERE edge.count <= 0
DELETE edge
