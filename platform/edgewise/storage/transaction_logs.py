"""Removes deleted data from Neo4j's transaction logs.

Neo4j deletes a log file only at a checkpoint after the file is full, which in a database with few writes can take
months. After a deletion, a worker therefore fills the current file with padding.
"""

import secrets

from edgewise.storage.connection import GraphStore

#: Equals `db.tx_log.rotation.size` in neo4j.conf and docker-compose.yml.
LOG_FILE_BYTES = 2 * 2**20
#: A series of deletions causes at most one rotation in this interval.
_MIN_INTERVAL_SECONDS = 20


def request_rotation(store: GraphStore) -> None:
    """Record that data was deleted, for `rotate_if_requested`."""
    store.run("transaction_logs/request_log_rotation")


def rotate_if_requested(store: GraphStore) -> None:
    """Write enough padding that the next checkpoint deletes every log file from before the last request."""
    records = store.run("transaction_logs/get_pending_log_rotation", interval_seconds=_MIN_INTERVAL_SECONDS)
    for (request_count,) in records:
        # Neo4j also retains the last full file, so that one must hold only padding.
        for _ in range(2):
            store.run("transaction_logs/pad_log", padding=secrets.token_bytes(LOG_FILE_BYTES))
        store.run("transaction_logs/finish_log_rotation", request_count=request_count)
