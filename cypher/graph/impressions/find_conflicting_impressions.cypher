// Finds an impression id that is stored with another user or other shown items.
// Parameters: $catalog, $impressions ([id, user id, time, shown ids]).
// Returns: id, in at most one row.
UNWIND $impressions AS row
MATCH (user:User)-[:SAW]->(impression:Impression {catalog: $catalog, id: row[0]})
WHERE user.id <> row[1] OR impression.shown <> row[3]
RETURN impression.id AS id LIMIT 1
