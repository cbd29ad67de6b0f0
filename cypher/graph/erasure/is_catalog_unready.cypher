// Checks whether a catalog is being dropped or restored.
// Parameters: $catalog.
// Returns: is_unready.
RETURN EXISTS { (:Unready {name: $catalog}) } AS is_unready
