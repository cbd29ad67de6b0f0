// Sets a vector property on external nodes. The key guards against a reused element id. The caller substitutes the
// label, key and property names.
// Parameters: $rows ([element id, key, vector]).
// Returns: count.
UNWIND $rows AS row
MATCH (node:{label}) WHERE elementId(node) = row[0] AND node.{key} = row[1]
SET node.{property} = row[2]
RETURN count(*) AS count
