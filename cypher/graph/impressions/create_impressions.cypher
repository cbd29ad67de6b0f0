// Creates impressions. An existing one only gains clicks.
// Parameters: $catalog, $impressions ([id, user id, [seconds, nanoseconds], shown ids, clicked ids]), $seq (the
//   sequence number of the write).
// Returns: created (a count).
UNWIND $impressions AS row
MERGE (impression:Impression {catalog: $catalog, id: row[0]})
WITH row, impression, impression.at IS NULL AS is_new
FOREACH (_ IN CASE WHEN is_new THEN [1] END |
  SET impression.at = datetime({epochSeconds: row[2][0], nanosecond: row[2][1]}), impression.shown = row[3],
    impression.clicked = row[4],
    impression.seq = $seq
  MERGE (user:User {catalog: $catalog, id: row[1]})
  CREATE (user)-[:SAW]->(impression))
FOREACH (id IN [id IN row[4] WHERE NOT id IN impression.clicked] | SET impression.clicked = impression.clicked + id)
RETURN count(CASE WHEN is_new THEN 1 END) AS created
