// Creates nodes.
// Parameters: $nodes (each [labels, properties, list of [property name, vector]]).
// Returns: element_ids (in the order of $nodes).
UNWIND $nodes AS row
CREATE (node:$(row[0])) SET node = row[1]
WITH node, row
CALL (node, row) { UNWIND row[2] AS vector CALL db.create.setNodeVectorProperty(node, vector[0], vector[1]) }
RETURN collect(elementId(node)) AS element_ids
