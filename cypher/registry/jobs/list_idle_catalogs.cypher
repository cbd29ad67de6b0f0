// Lists the catalogs with a non-default policy that have no queued or running training job and no active load.
// Parameters: $seconds (how long a load counts as active).
// Returns: catalog (a property map).
MATCH (catalog_node:Catalog) WHERE catalog_node.policy <> '{}'
  AND NOT EXISTS { MATCH (job:Job {catalog: catalog_node.name, kind: 'train'})
    WHERE job.state IN ['queued', 'running'] }
  AND NOT EXISTS {
    MATCH (load_node:Load {catalog: catalog_node.name})
    WHERE any(time IN [load_node.started_at, load_node.active_at]
      WHERE time > datetime() - duration({seconds: $seconds}))
  }
RETURN properties(catalog_node) AS catalog
