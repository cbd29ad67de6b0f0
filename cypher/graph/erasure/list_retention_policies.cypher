// Lists the catalogs whose settings contain a retention period.
// Parameters: none.
// Returns: name, policy (JSON), oldest_event_time (microseconds; null without timed events), last_cutoff (microseconds;
//   0 before the first run).
MATCH (catalog:Catalog) WHERE catalog.policy CONTAINS '"retention_days"'
RETURN catalog.name AS name, catalog.policy AS policy, catalog.oldest AS oldest_event_time,
  coalesce(catalog.retention_cutoff, 0) AS last_cutoff
