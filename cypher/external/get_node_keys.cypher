// Reads the keys of the external nodes with a label. The caller substitutes the label and key names.
// Parameters: none.
// Returns: node (an element id), key.
MATCH (target:{label}) WHERE target.{key} IS NOT NULL
RETURN elementId(target) AS node, target.{key} AS key
