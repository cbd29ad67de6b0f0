// Records the sequence number of the last change to an item.
// Parameters: $catalog, $revision.
// Returns: nothing.
MATCH (catalog:Catalog {name: $catalog}) SET catalog.revision = $revision
