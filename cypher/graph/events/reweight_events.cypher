// Sets the weights of events, and marks their users as changed.
// Parameters: $events ([element id, weight]), $seq (the sequence number of the write).
// Returns: nothing.
UNWIND $events AS row
MATCH (user)-[event:INTERACTED]->() WHERE elementId(event) = row[0]
SET event.weight = row[1], user.ew_edited = -$seq, user.ew_reweighted = $seq
