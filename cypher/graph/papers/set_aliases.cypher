// Replaces the `aliases` field of papers.
// Parameters: $catalog, $papers (maps with id and aliases).
// Returns: nothing.
UNWIND $papers AS paper
MATCH (item:Item {catalog: $catalog, id: paper.id})
SET item.aliases = paper.aliases
