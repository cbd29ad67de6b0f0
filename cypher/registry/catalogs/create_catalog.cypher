// Creates a catalog unless it exists.
// Parameters: $catalog, $label (for its items).
// Returns: catalog (a property map), or no row while it is being dropped or restored.
// May use the disk reserve.
WITH 1 AS one WHERE NOT EXISTS { (:Unready {name: $catalog}) }
MERGE (catalog_node:Catalog {name: $catalog})
ON CREATE SET catalog_node.label = $label, catalog_node.time_zone = 'UTC', catalog_node.attributes = '{}',
  catalog_node.policy = '{}', catalog_node.stamp = randomUUID(),
  catalog_node.listed = false, catalog_node.papers = false, catalog_node.news = false,
    catalog_node.created_at = datetime(), catalog_node.salt = randomUUID(),
  catalog_node.seq = 0, catalog_node.revision = 0, catalog_node.transitions = 0, catalog_node.forms = 0,
    catalog_node.linked = 0, catalog_node.events = 0, catalog_node.loads = 0,
  catalog_node.erasures = 0, catalog_node.ratings = [0, 0, 0, 0], catalog_node.rating_scale = 5,
    catalog_node.transition_state = 'off', catalog_node.event_types = []
RETURN properties(catalog_node) AS catalog
