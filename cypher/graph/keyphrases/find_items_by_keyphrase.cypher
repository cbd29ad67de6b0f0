// Finds the items in which a keyphrase scores highest.
// Parameters: $catalog, $id (the keyphrase id), $limit.
// Returns: id, score.
MATCH (:Keyphrase {catalog: $catalog, id: $id})<-[edge:HAS_KEYPHRASE]-(item:Item)
RETURN item.id AS id, edge.score AS score ORDER BY score DESC, id LIMIT $limit
