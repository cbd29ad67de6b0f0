// Migration 3: entities, relations, impressions, and the indexes for incremental transition counts.
// Parameters: none.
// Returns: nothing.
CREATE CONSTRAINT entity_id IF NOT EXISTS FOR (n:Entity) REQUIRE (n.catalog, n.id) IS UNIQUE;
CREATE CONSTRAINT relation_id IF NOT EXISTS FOR (n:Relation) REQUIRE (n.catalog, n.id) IS UNIQUE;
CREATE CONSTRAINT impression_id IF NOT EXISTS FOR (n:Impression) REQUIRE (n.catalog, n.id) IS UNIQUE;
CREATE INDEX user_uncounted IF NOT EXISTS FOR (n:User) ON n.ew_uncounted_in;
CREATE INDEX item_transitions IF NOT EXISTS FOR (n:Item) ON (n.catalog, n.ew_transitions);
CREATE INDEX entity_transitions IF NOT EXISTS FOR (n:Entity) ON (n.catalog, n.ew_transitions);
