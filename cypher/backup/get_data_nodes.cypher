// Reads data nodes with their outgoing edges, excluding derived edges and later events and impressions. A node's key
// combines its element id with its id, because Neo4j reuses element ids.
// Parameters: $catalog, $element_ids, $max_sequence_number.
// Returns: key, labels, properties, edges (each [type, target key, properties]).
UNWIND $element_ids AS element_id
MATCH (node) WHERE elementId(node) = element_id AND node.catalog = $catalog
  AND NOT node:Version|Model|Load|Job|Deleted|IdempotencyKey
  AND NOT (node:Impression AND node.seq > $max_sequence_number)
RETURN element_id + ' ' + coalesce(toString(node.id), '') AS key, labels(node) AS labels,
  properties(node) AS properties, COLLECT {
    MATCH (node)-[edge:!FOLLOWED_BY&!READ_WITH]->(target) WHERE target.catalog = $catalog AND NOT target:Deleted
      AND coalesce(edge.seq, CASE WHEN target:Impression THEN target.seq END, 0) <= $max_sequence_number
    RETURN [type(edge), elementId(target) + ' ' + coalesce(toString(target.id), ''), properties(edge)]
  } AS edges
