// Lists the catalogs with timed events whose newest time is unverified.
// Parameters: $catalog (null for all).
// Returns: name, seq, erasures.
MATCH (catalog:Catalog) WHERE coalesce(catalog.name = $catalog, true) AND catalog.oldest IS NOT NULL
  AND catalog.newest_verified IS NULL
RETURN catalog.name AS name, catalog.seq AS seq, catalog.erasures AS erasures
