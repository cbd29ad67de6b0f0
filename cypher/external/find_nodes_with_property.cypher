// Finds the external nodes that have a property. The caller substitutes the label and property names.
// Parameters: none.
// Returns: node (an element id), is_vector.
MATCH (target:{label}) WHERE target.{property} IS NOT NULL
RETURN elementId(target) AS node, target.{property} IS :: LIST<FLOAT> AS is_vector
