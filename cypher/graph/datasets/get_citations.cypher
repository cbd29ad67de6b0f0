// Reads the outgoing citations of items.
// Parameters: $catalog, $ids (item ids).
// Returns: items ([id, cited ids]), in one row.
UNWIND $ids AS id
MATCH (item:Item {catalog: $catalog, id: id})
WITH id, COLLECT { MATCH (item)-[:CITES]->(cited:Item) RETURN cited.id } AS cited
RETURN collect([id, cited]) AS items
