// Migration 5: the sources that catalogs are loaded from.
// Parameters: none.
// Returns: nothing.
CREATE CONSTRAINT source_id IF NOT EXISTS FOR (n:Source) REQUIRE (n.catalog, n.id) IS UNIQUE;
CREATE CONSTRAINT source_name IF NOT EXISTS FOR (n:Source) REQUIRE (n.catalog, n.name) IS UNIQUE;
