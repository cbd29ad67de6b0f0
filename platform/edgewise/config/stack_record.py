"""The schema of `running.json`, in which the supervisor records the state of a running embedded stack."""

from typing import Literal, NotRequired, TypedDict

#: A pid and the process's start time in seconds since boot, which distinguishes processes that reuse a pid.
type ProcessIdentity = tuple[int, float]

type ServiceState = Literal[
    "starting", "running", "not responding", "failed", "stopped", "restarting", "waiting for disk space"
]


class ConnectionSettings(TypedDict, total=False):
    """The fields of `Settings` that clients need to connect to a stack."""

    url: str
    api_key: str
    neo4j_uri: str
    neo4j_user: str
    neo4j_password: str
    neo4j_database: str
    broker_url: str


class StackRecord(TypedDict):
    """The content of `running.json`.

    Attributes:
        boot: The id of the system boot in which the process identities are valid.
        supervisor: The supervisor process.
        services: The process group leader of each started service, by service name.
        connection: The settings with which clients connect.
        ready: Whether startup has completed.
        states: The state of each service, by service name. Absent until the first health check.
    """

    boot: str
    supervisor: ProcessIdentity
    services: dict[str, ProcessIdentity]
    connection: ConnectionSettings
    ready: bool
    states: NotRequired[dict[str, ServiceState]]
