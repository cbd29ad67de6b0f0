// Searches a catalog's full-text index.
// Parameters: $index (its name), $query (Lucene syntax), $limit.
// Returns: id, score.
CALL db.index.fulltext.queryNodes($index, $query, {limit: $limit}) YIELD node, score
RETURN node.id AS id, score
