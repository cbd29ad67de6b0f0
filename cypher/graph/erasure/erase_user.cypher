// Creates a user's tombstone and anonymizes the user's node; a purge then deletes its edges. Requeues each running
// training job that has been restarted fewer than $max_restarts times.
// Parameters: $catalog, $user_id, $digest, $max_restarts.
// Returns: user_exists.
// May use the disk reserve.
MATCH (catalog:Catalog {name: $catalog})
SET catalog.erasures = catalog.erasures + 1, catalog.stamp = randomUUID()
MERGE (:Tombstone {catalog: $catalog, id: $digest})
WITH catalog
MATCH (user:User {catalog: $catalog, id: $user_id})
CALL (user) { MATCH (user)-[:SAW]->(impression:Impression) DETACH DELETE impression }
CALL () {
  MATCH (job:Job {catalog: $catalog, kind: 'train', state: 'running'}) WHERE job.restarts < $max_restarts
  SET job.restarts = job.restarts + 1
  WITH job WHERE job.state = 'running'
  SET job.state = 'queued', job.stage = 'queued', job.lease = null, job.sent_at = null, job.attempts = job.attempts - 1
}
REMOVE user:User
SET user = {catalog: $catalog}, user:Deleted
RETURN count(user) > 0 AS user_exists
