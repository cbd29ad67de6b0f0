// Deletes the given users and items that are not hidden and have no edges other than to their aliases.
// Parameters: $catalog, $user_ids, $item_ids.
// Returns: nothing.
CALL () {
  UNWIND $user_ids AS id MATCH (node:User {catalog: $catalog, id: id}) RETURN node
  UNION ALL
  UNWIND $item_ids AS id MATCH (node:Item {catalog: $catalog, id: id}) RETURN node
}
WITH node WHERE NOT coalesce(node.hidden, false) AND NOT (node)-[:!NAMES]-()
CALL (node) { MATCH (node)<-[:NAMES]-(alias:Alias) DETACH DELETE alias }
DELETE node
