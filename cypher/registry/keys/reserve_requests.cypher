// Reserves part of a key's request quota for one minute. The first SET acquires the key's lock.
// Parameters: $id, $minute, $count.
// Returns: granted (at most $count).
MATCH (key:Key {id: $id})
SET key.used_at = datetime()
WITH key, CASE WHEN key.minute >= $minute THEN key.drawn ELSE 0 END AS reserved
WITH key, reserved, CASE WHEN reserved + $count > key.rate THEN key.rate - reserved ELSE $count END AS granted
SET key.drawn = reserved + granted, key.minute = CASE WHEN key.minute > $minute THEN key.minute ELSE $minute END
RETURN granted
