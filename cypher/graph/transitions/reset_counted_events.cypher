// Removes the counting state of users, and deletes their withdrawn events that awaited a recount. Does nothing if
// the catalog has a transition state again.
// Parameters: $catalog, $ids (user ids).
// Returns: nothing.
MATCH (catalog:Catalog {name: $catalog}) WHERE catalog.transition_state IS NULL
UNWIND $ids AS id
MATCH (user:User {catalog: $catalog, id: id})
CALL (user) { WITH user WHERE user.ew_uncounted_in IS NOT NULL
  MATCH (user)-[event:INTERACTED {ew_withdrawn: true}]->() DELETE event }
REMOVE user.ew_counted, user.ew_excluded, user.ew_uncounted_in
