// Finds the papers that have one of some identifiers as their id or as an alias.
// Parameters: $catalog, $identifiers.
// Returns: identifier, id, placeholder, aliases.
UNWIND $identifiers AS identifier
CALL (identifier) {
  MATCH (item:Item {catalog: $catalog, id: identifier}) RETURN item
  UNION
  MATCH (:Alias {catalog: $catalog, id: identifier})-[:NAMES]->(item:Item) RETURN item
}
RETURN identifier, item.id AS id, coalesce(item.placeholder, false) AS placeholder,
  coalesce(item.aliases, []) AS aliases
