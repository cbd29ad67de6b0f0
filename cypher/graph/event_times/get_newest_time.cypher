// Finds the latest time of the events and impressions that were written after a sequence number.
// Parameters: $catalog, $after, $horizon (the latest time to consider, in microseconds).
// Returns: newest (microseconds, or null).
WITH datetime({epochMillis: $horizon / 1000}) AS horizon
CALL (horizon) {
  MATCH (user)-[event:INTERACTED {catalog: $catalog}]->() WHERE event.seq > $after AND event.at <= horizon
    AND NOT user:Deleted
  RETURN max(event.at) AS at
  UNION ALL
  MATCH (impression:Impression {catalog: $catalog}) WHERE impression.seq > $after AND impression.at <= horizon
  RETURN max(impression.at) AS at
}
RETURN max(at.epochSeconds * 1000000 + at.microsecond) AS newest
