// Replaces the keyphrases of items.
// Parameters: $catalog, $items (maps with id and phrases, where a phrase is [id, text, score]).
// Returns: nothing.
UNWIND $items AS row
MATCH (item:Item {catalog: $catalog, id: row.id})
CALL (item) { MATCH (item)-[old_edge:HAS_KEYPHRASE]->() DELETE old_edge }
UNWIND range(0, size(row.phrases) - 1) AS phrase_index
MERGE (keyphrase:Keyphrase {catalog: $catalog, id: row.phrases[phrase_index][0]})
ON CREATE SET keyphrase.text = row.phrases[phrase_index][1]
CREATE (item)-[:HAS_KEYPHRASE {rank: phrase_index + 1, score: row.phrases[phrase_index][2]}]->(keyphrase)
