// Creates the missing papers and aliases.
// Parameters: $catalog, $papers (maps with id and aliases), $labels, $is_placeholder and $touched (for new items).
// Returns: nothing.
UNWIND $papers AS paper
MERGE (item:Item {catalog: $catalog, id: paper.id})
ON CREATE SET item.placeholder = $is_placeholder, item.ew_touched = $touched, item.hidden = false, item:$($labels)
FOREACH (alias_id IN paper.aliases | MERGE (alias:Alias {catalog: $catalog,
  id: alias_id}) MERGE (alias)-[:NAMES]->(item))
