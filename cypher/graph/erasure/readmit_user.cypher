// Replaces a user's tombstone with an erasure record, so that new events are accepted and a restore still excludes the
// erased data.
// Parameters: $catalog, $digest.
// Returns: nothing.
// May use the disk reserve.
MATCH (catalog:Catalog {name: $catalog})
MATCH (tombstone:Tombstone {catalog: $catalog, id: $digest})
CREATE (:ErasureRecord {
  catalog_name: catalog.name, salt: catalog.salt, digest: tombstone.id, blocked: false, recorded_at: datetime()
})
DELETE tombstone
