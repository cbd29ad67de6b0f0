// Lists the papers whose id or one of whose aliases may be an arXiv identifier.
// Parameters: $catalog.
// Returns: id, alias_ids. There are no rows unless the catalog is one of papers.
MATCH (:Catalog {name: $catalog, papers: true})
MATCH (item:Item {catalog: $catalog}) WHERE item.id IS NOT NULL
WITH item.id AS id, COLLECT { MATCH (item)<-[:NAMES]-(alias:Alias) RETURN alias.id } AS alias_ids
WHERE any(identifier IN [id] + alias_ids WHERE identifier =~ '(?i).*(arxiv|[0-9]v[0-9]).*')
RETURN id, alias_ids
ORDER BY id
