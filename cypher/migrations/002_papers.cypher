// Migration 2: paper aliases and keyphrases.
// Parameters: none.
// Returns: nothing.
CREATE CONSTRAINT alias_id IF NOT EXISTS FOR (n:Alias) REQUIRE (n.catalog, n.id) IS UNIQUE;
CREATE CONSTRAINT keyphrase_id IF NOT EXISTS FOR (n:Keyphrase) REQUIRE (n.catalog, n.id) IS UNIQUE;
