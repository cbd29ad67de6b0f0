// Reads the incoming and outgoing transitions of items.
// Parameters: $catalog, $ids (item ids).
// Returns: source and target (element ids), count.
UNWIND $ids AS id
MATCH (:Item {catalog: $catalog, id: id})-[edge:FOLLOWED_BY]-()
WITH DISTINCT edge
RETURN elementId(startNode(edge)) AS source, elementId(endNode(edge)) AS target, edge.count AS count
