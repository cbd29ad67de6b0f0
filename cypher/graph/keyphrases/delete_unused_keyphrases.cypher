// Deletes one batch of the keyphrases that no item refers to.
// Parameters: $catalog, $limit.
// Returns: count.
MATCH (keyphrase:Keyphrase {catalog: $catalog}) WHERE keyphrase.id IS NOT NULL AND NOT (keyphrase)<-[:HAS_KEYPHRASE]-()
WITH keyphrase LIMIT $limit
DELETE keyphrase
RETURN count(*) AS count
