// Migration 4: lookup by sequence number, tombstones of erased users, and catalogs that are being dropped or
// restored.
// Parameters: none.
// Returns: nothing.
CREATE INDEX event_seq IF NOT EXISTS FOR ()-[e:INTERACTED]-() ON (e.catalog, e.seq, e.at);
CREATE INDEX impression_seq IF NOT EXISTS FOR (n:Impression) ON (n.catalog, n.seq);
CREATE CONSTRAINT tombstone_id IF NOT EXISTS FOR (n:Tombstone) REQUIRE (n.catalog, n.id) IS UNIQUE;
CREATE CONSTRAINT unready_name IF NOT EXISTS FOR (n:Unready) REQUIRE n.name IS UNIQUE;
CREATE INDEX job_catalog IF NOT EXISTS FOR (n:Job) ON n.catalog;
