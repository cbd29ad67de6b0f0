// Creates events, and updates the statistics on the catalog node.
// Parameters: $catalog, $events ([user element id, item element id, sequence number, type, weight, [seconds,
//   nanoseconds], repeat, id, impression id]), $catalog_changes (a property map).
// Returns: created (a count).
UNWIND $events AS row
MATCH (user) WHERE elementId(user) = row[0]
MATCH (item) WHERE elementId(item) = row[1]
CREATE (user)-[:INTERACTED {
  catalog: $catalog, seq: row[2], type: row[3], weight: row[4], repeat: row[6], id: row[7], impression: row[8],
  at: CASE WHEN row[5] IS NOT NULL THEN datetime({epochSeconds: row[5][0], nanosecond: row[5][1]}) END,
  ingested_at: CASE WHEN row[5] IS NULL THEN datetime() END
}]->(item)
WITH count(*) AS created
MATCH (catalog:Catalog {name: $catalog}) SET catalog += $catalog_changes
RETURN created
