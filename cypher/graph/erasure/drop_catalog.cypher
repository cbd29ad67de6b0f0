// Marks a catalog as unready, which hides it and reserves its name, and cancels its jobs. Copies its tombstones to
// erasure records, which a restore reads.
// Parameters: $catalog.
// Returns: nothing.
// May use the disk reserve.
MATCH (catalog:Catalog {name: $catalog})
REMOVE catalog:Catalog
SET catalog:Unready
WITH catalog
CALL (catalog) {
  MATCH (tombstone:Tombstone {catalog: $catalog}) WHERE tombstone.id IS NOT NULL
  CREATE (:ErasureRecord {
    catalog_name: catalog.name, salt: catalog.salt, digest: tombstone.id, blocked: true, recorded_at: datetime()
  })
}
MATCH (job:Job {catalog: $catalog}) WHERE job.state IN ['queued', 'running']
SET job.state = 'cancelled', job.stage = 'cancelled', job.lease = null, job.finished_at = datetime()
