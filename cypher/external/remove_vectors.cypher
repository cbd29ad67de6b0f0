// Removes a property from external nodes. The caller substitutes the label and property names.
// Parameters: $rows (element ids).
// Returns: count.
UNWIND $rows AS row
MATCH (node:{label}) WHERE elementId(node) = row
REMOVE node.{property}
RETURN count(*) AS count
