// Changes the ids of papers.
// Parameters: $catalog, $renames ([old id, new id]).
// Returns: nothing.
UNWIND $renames AS rename
MATCH (item:Item {catalog: $catalog, id: rename[0]})
SET item.id = rename[1]
