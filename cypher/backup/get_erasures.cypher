// Reads the erasures of catalogs with a given name or salt, oldest first: current tombstones and later erasure records.
// Parameters: $name, $salt, $since (the earliest record time).
// Returns: salt, digest, blocked (false if the user was readmitted).
CALL () {
  MATCH (record:ErasureRecord)
  WHERE (record.catalog_name = $name OR record.salt = $salt) AND record.recorded_at >= $since
  RETURN record.salt AS salt, record.digest AS digest, record.blocked AS blocked, record.recorded_at AS recorded_at
  UNION ALL
  MATCH (catalog:Catalog) WHERE catalog.name = $name OR catalog.salt = $salt
  MATCH (tombstone:Tombstone {catalog: catalog.name}) WHERE tombstone.id IS NOT NULL
  RETURN catalog.salt AS salt, tombstone.id AS digest, true AS blocked, datetime() AS recorded_at
}
RETURN salt, digest, blocked ORDER BY recorded_at
