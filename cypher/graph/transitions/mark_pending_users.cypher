// Marks users for a recount, if the catalog counts transitions.
// Parameters: $catalog, $ids (user ids).
// Returns: nothing.
MATCH (catalog:Catalog {name: $catalog}) WHERE catalog.transition_state IN ['starting', 'on']
UNWIND $ids AS id
MATCH (user:User {catalog: $catalog, id: id}) SET user.ew_uncounted_in = $catalog
