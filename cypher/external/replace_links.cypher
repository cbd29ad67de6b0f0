// Replaces the relationships that one catalog wrote to external nodes. The caller substitutes the label, key and
// type names.
// Parameters: $catalog, $rows ([element id, key, [[item element id, item key, rank, score]]]).
// Returns: count (of created relationships).
UNWIND $rows AS row
MATCH (source:{label}) WHERE elementId(source) = row[0] AND source.{key} = row[1]
OPTIONAL MATCH (source)-[old_edge:{type}]->() WHERE old_edge.edgewise_catalog = $catalog
DELETE old_edge
WITH DISTINCT source, row
UNWIND row[2] AS link
MATCH (item:{item_label}) WHERE elementId(item) = link[0] AND item.{item_key} = link[1]
CREATE (source)-[new_edge:{type}]->(item)
SET new_edge.edgewise_catalog = $catalog, new_edge.rank = link[2], new_edge.score = link[3]
RETURN count(*) AS count
