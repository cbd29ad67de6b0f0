// Records which events the latest transition count excluded.
// Parameters: $catalog, $users ([id, sequence numbers or null]).
// Returns: nothing.
UNWIND $users AS row
MATCH (user:User {catalog: $catalog, id: row[0]}) SET user.ew_excluded = row[1]
