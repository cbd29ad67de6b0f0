// Cancels a training job unless it has finished. The first SET acquires the job's lock.
// Parameters: $id.
// Returns: nothing.
MATCH (job:Job {id: $id, kind: 'train'})
SET job.touched_at = datetime()
WITH job WHERE job.state IN ['queued', 'running']
SET job.state = 'cancelled', job.stage = 'cancelled', job.lease = null, job.finished_at = datetime()
