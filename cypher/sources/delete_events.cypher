// Deletes events. If the catalog counts transitions, they are only flagged, and the next transition count deletes them.
// Parameters: $catalog, $users (each [user id, event sequence numbers]), $should_count_transitions.
// Returns: nothing.
UNWIND $users AS user
MATCH (:User {catalog: $catalog, id: user[0]})-[event:INTERACTED]->() WHERE event.seq IN user[1]
SET event.ew_withdrawn = true
WITH event WHERE NOT $should_count_transitions
DELETE event
