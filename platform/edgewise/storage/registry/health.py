"""Records worker heartbeats, and reads the database state for monitoring and `edgewise doctor`."""

import os
from socket import gethostname
from typing import Any, Literal, get_args

from edgewise.storage.connection import GraphStore

WorkerRole = Literal["trainer", "upkeep", "beat"]
HEARTBEAT_INTERVAL_SECONDS = 10
#: A worker counts as stopped after this long without a heartbeat.
_HEARTBEAT_TIMEOUT_SECONDS = 4 * HEARTBEAT_INTERVAL_SECONDS


def send_heartbeat(store: GraphStore, role: WorkerRole) -> None:
    """Record that this process is running as `role`."""
    worker_name = "" if role == "beat" else f"{gethostname()}:{os.getpid()}"
    store.run("registry/health/record_heartbeat", role=role, name=worker_name)


def count_workers(store: GraphStore, local_only: bool = False) -> dict[str, int]:
    """Return the number of running workers for each role. With `local_only`, count only those on this host."""
    name_prefix = f"{gethostname()}:" if local_only else ""
    records = store.run(
        "registry/health/count_workers", seconds=_HEARTBEAT_TIMEOUT_SECONDS, prefix=name_prefix
    )
    return dict.fromkeys(get_args(WorkerRole), 0) | dict(records)


def fetch_gauges(store: GraphStore) -> dict[str, list[list[Any]]]:
    """Return the samples of each gauge, as `[*label_values, value]`. The first label is the catalog name."""
    return store.run("registry/health/get_gauges")[0].data()


def get_server_version(store: GraphStore) -> str:
    """Return the version and edition of the Neo4j server, separated by a space."""
    return store.run("registry/health/get_server_version")[0]["server"]


def list_failed_indexes(store: GraphStore) -> list[str]:
    """Return the names of the indexes whose population failed."""
    return [name for (name,) in store.run("registry/health/list_failed_indexes")]
