// Resets a version's refreshed revision, so that every item is refreshed again.
// Parameters: $property (the version's vector property).
// Returns: nothing.
MATCH (version:Version {property: $property}) SET version.refreshed = 0
WITH version MATCH (catalog:Catalog {name: version.catalog}) SET catalog.stamp = randomUUID()
