// Deletes the node of an unready catalog, which makes its name available.
// Parameters: $catalog.
// Returns: nothing.
MATCH (catalog:Unready {name: $catalog})
DELETE catalog
