// Migration 6: the items that were written without a text change, for updates of cached filter matches.
// Parameters: none.
// Returns: nothing.
CREATE INDEX item_touched IF NOT EXISTS FOR (n:Item) ON (n.catalog, n.ew_touched);
