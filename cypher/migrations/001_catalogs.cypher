// Migration 1: catalogs with their users, items and events, and the registry of keys, jobs and models.
// Parameters: none.
// Returns: nothing.
CREATE CONSTRAINT catalog_name IF NOT EXISTS FOR (n:Catalog) REQUIRE n.name IS UNIQUE;
CREATE CONSTRAINT user_id IF NOT EXISTS FOR (n:User) REQUIRE (n.catalog, n.id) IS UNIQUE;
CREATE CONSTRAINT item_id IF NOT EXISTS FOR (n:Item) REQUIRE (n.catalog, n.id) IS UNIQUE;
CREATE CONSTRAINT event_id IF NOT EXISTS FOR ()-[e:INTERACTED]-() REQUIRE (e.catalog, e.id) IS UNIQUE;
CREATE CONSTRAINT load_id IF NOT EXISTS FOR (n:Load) REQUIRE (n.catalog, n.id) IS UNIQUE;
CREATE CONSTRAINT key_id IF NOT EXISTS FOR (n:Key) REQUIRE n.id IS UNIQUE;
CREATE CONSTRAINT job_id IF NOT EXISTS FOR (n:Job) REQUIRE n.id IS UNIQUE;
CREATE CONSTRAINT trainer_name IF NOT EXISTS FOR (n:Trainer) REQUIRE n.name IS UNIQUE;
CREATE CONSTRAINT model_name IF NOT EXISTS FOR (n:Model) REQUIRE (n.catalog, n.name) IS UNIQUE;
CREATE CONSTRAINT version_property IF NOT EXISTS FOR (n:Version) REQUIRE n.property IS UNIQUE;
CREATE INDEX item_revision IF NOT EXISTS FOR (n:Item) ON (n.catalog, n.ew_revision);
CREATE INDEX key_hash IF NOT EXISTS FOR (n:Key) ON n.hash;
CREATE INDEX job_state IF NOT EXISTS FOR (n:Job) ON n.state;
CREATE INDEX version_model IF NOT EXISTS FOR (n:Version) ON (n.catalog, n.name);
