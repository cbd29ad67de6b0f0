// Finds the stored events that a batch may duplicate: those with one of its times, ids or impressions. Sets are
// passed as maps for constant-time lookup.
// Parameters: $pairs ([user, item]) and $users ([user, set of items]), by element id; $times (microseconds, or
//   'none' for untimed events), $ids, $impressions.
// Returns: events ([user element id, item element id, type, weight, microseconds, repeat, id, impression id, element
//   id]).
CALL () {
  UNWIND $pairs AS pair
  MATCH (user) WHERE elementId(user) = pair[0]
  MATCH (item) WHERE elementId(item) = pair[1]
  MATCH (user)-[event:INTERACTED]->(item)
  RETURN pair[0] AS user_element_id, pair[1] AS item_element_id, event
  UNION ALL
  UNWIND $users AS row
  MATCH (user) WHERE elementId(user) = row[0]
  MATCH (user)-[event:INTERACTED]->(item) WHERE row[1][elementId(item)]
  RETURN row[0] AS user_element_id, elementId(item) AS item_element_id, event
}
WITH user_element_id, item_element_id, event, event.at.epochSeconds * 1000000 + event.at.microsecond AS at
WHERE $times[coalesce(toString(at), 'none')] OR $ids[event.id] OR $impressions[event.impression]
RETURN collect([user_element_id, item_element_id, event.type, event.weight, at, event.repeat, event.id,
  event.impression, elementId(event)]) AS events
