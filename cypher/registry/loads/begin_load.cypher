// Records a load as incomplete, replacing the record of an interrupted load with the same kind and arguments.
// Parameters: $catalog, $id, $kind, $arguments.
// Returns: nothing.
OPTIONAL MATCH (interrupted:Load {catalog: $catalog, kind: $kind, paths: $arguments}) WHERE interrupted.id <> $id
DELETE interrupted
WITH count(*) AS replaced_count
MERGE (started:Load {catalog: $catalog, id: $id})
SET started.kind = $kind, started.paths = $arguments, started.state = 'incomplete', started.started_at = datetime()
WITH started
MATCH (catalog:Catalog {name: $catalog}) SET catalog.loads = catalog.loads + 1
