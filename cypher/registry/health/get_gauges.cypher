// Reads the monitoring gauges, each as a list of [label values..., value].
// Parameters: none.
// Returns: events, jobs, incomplete_loads, model_version, model_age_seconds, model_stale.
WITH COLLECT {
  MATCH (model:Model) MATCH (version:Version {property: model.property}), (catalog_node:Catalog {name: model.catalog})
  RETURN [model.catalog, model.name, model.version, duration.inSeconds(version.created_at, datetime()).seconds,
    version.refreshed < catalog_node.revision]
} AS models
RETURN COLLECT { MATCH (catalog_node:Catalog) RETURN [catalog_node.name, catalog_node.events] } AS events,
  COLLECT { MATCH (job:Job) WITH job.catalog AS catalog, job.state AS state, count(*) AS job_count
    RETURN [catalog, state, job_count] } AS jobs,
  COLLECT { MATCH (catalog_node:Catalog) RETURN [catalog_node.name,
    COUNT { (:Load {catalog: catalog_node.name}) }] } AS incomplete_loads,
  [model IN models | model[..3]] AS model_version, [model IN models | model[..2] + model[3]] AS model_age_seconds,
  [model IN models | model[..2] + toInteger(model[4])] AS model_stale
