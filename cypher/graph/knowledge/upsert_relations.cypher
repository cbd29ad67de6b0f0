// Creates or renames relations. A null keeps the stored name.
// Parameters: $catalog, $relations ([id, name]).
// Returns: nothing.
UNWIND $relations AS row
MERGE (relation:Relation {catalog: $catalog, id: row[0]})
SET relation.name = coalesce(row[1], relation.name)
