// Lists the catalogs whose entity links, transitions, event types or live versions need a refresh.
// Parameters: none.
// Returns: name.
MATCH (catalog:Catalog)
WHERE (catalog.forms > 0 AND catalog.linked < catalog.revision) OR EXISTS { (:User {ew_uncounted_in: catalog.name}) }
  OR coalesce(catalog.transition_state, '') <> CASE WHEN coalesce(catalog.transitions_enabled,
    catalog.news) THEN 'on' ELSE 'off' END
  OR catalog.event_types IS NULL
  OR EXISTS { MATCH (model:Model {catalog: catalog.name}) MATCH (version:Version {property: model.property})
    WHERE version.refreshed < catalog.revision }
RETURN catalog.name AS name
