// Creates relationships of one type.
// Parameters: $type, $edges (each [source element id, target element id, properties]).
// Returns: nothing.
UNWIND $edges AS row
MATCH (source) WHERE elementId(source) = row[0]
MATCH (target) WHERE elementId(target) = row[1]
CREATE (source)-[edge:$($type)]->(target) SET edge = row[2]
