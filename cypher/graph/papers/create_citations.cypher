// Creates the missing citations. A paper that gains one gets a new revision.
// Parameters: $catalog, $papers ([id, cited ids]), $seq (the first of one sequence number for each paper).
// Returns: created (a count), revision (the highest new one, or null).
UNWIND range(0, size($papers) - 1) AS row_index
MATCH (source:Item {catalog: $catalog, id: $papers[row_index][0]})
WITH row_index, source, COLLECT { MATCH (source)-[:CITES]->(cited:Item) RETURN cited.id } AS stored_ids
UNWIND [id IN $papers[row_index][1] WHERE NOT id IN stored_ids] AS id
MATCH (target:Item {catalog: $catalog, id: id})
CREATE (source)-[:CITES]->(target)
SET target:Paper
WITH row_index, source, count(*) AS created
SET source:Paper, source.ew_revision = $seq + row_index
RETURN sum(created) AS created, max(source.ew_revision) AS revision
