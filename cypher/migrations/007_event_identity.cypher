// Migration 7: an event id is no longer unique in its catalog, and write requests record their idempotency keys.
// Parameters: none.
// Returns: nothing.
DROP CONSTRAINT event_id IF EXISTS;
CREATE CONSTRAINT idempotency_key_id IF NOT EXISTS FOR (n:IdempotencyKey) REQUIRE (n.catalog, n.id) IS UNIQUE;
CREATE INDEX idempotency_key_created IF NOT EXISTS FOR (n:IdempotencyKey) ON n.created_at;
