"""The home directory of an embedded stack, which holds its secrets, ports, data, logs and state."""

import json
import os
import secrets
import shutil
import socket
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, cast

from edgewise.config.settings import Settings, load_settings
from edgewise.config.stack_record import ConnectionSettings, StackRecord

HOST = "127.0.0.1"
#: The names of the settings that `edgewise env` prints.
CONNECTION_SETTINGS = tuple(ConnectionSettings.__annotations__)

_MAX_LOG_BYTES = 50 * 2**20
_CREDENTIALS_BY_ADDRESS = {"url": ("api_key",), "neo4j_uri": ("neo4j_user", "neo4j_password")}


def write_private_file(path: Path, text: str) -> None:
    """Atomically replace `path` with a file that only its owner can read, creating missing directories."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile("w", dir=path.parent, delete_on_close=False, encoding="utf-8") as file:
        file.write(text)
        file.close()
        Path(file.name).replace(path)


@dataclass(frozen=True)
class HomeDirectory:
    """Access to the files in a home directory."""

    path: Path

    def read_json(self, name: str) -> dict[str, Any]:
        """Return the content of `<name>.json`, or an empty dict if the file does not exist."""
        try:
            return json.loads((self.path / f"{name}.json").read_text())
        except FileNotFoundError, NotADirectoryError:
            return {}

    def write_json(self, name: str, content: Mapping[str, object]) -> None:
        """Atomically write `<name>.json`, readable only by its owner."""
        write_private_file(self.path / f"{name}.json", json.dumps(content, indent=1))

    @property
    def stack_record_path(self) -> Path:
        """The file that holds the `StackRecord`."""
        return self.path / "running.json"

    def read_stack_record(self) -> StackRecord | None:
        """Return the stack record, if any. It is stale after a power failure; see `get_running_stack`."""
        return cast(StackRecord, self.read_json(self.stack_record_path.stem)) or None

    def write_stack_record(self, record: StackRecord) -> None:
        """Atomically replace the stack record."""
        self.write_json(self.stack_record_path.stem, record)

    def get_log_path(self, service: str) -> Path:
        """Return the path of a service's log file, creating the log directory if necessary."""
        log_directory = self.path / "logs"
        log_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        return log_directory / f"{service}.log"

    def rotate_log(self, service: str) -> None:
        """Rotate an oversized log. It is copied and truncated, because the service keeps the file open."""
        with suppress(OSError):
            log_path = self.get_log_path(service)
            if log_path.stat().st_size > _MAX_LOG_BYTES:
                shutil.copy(log_path, log_path.with_suffix(".log.1"))
                os.truncate(log_path, 0)

    def get_secrets(self) -> dict[str, str]:
        """Return the secrets `id`, `neo4j`, `broker` and `api_key`, generating them on first use."""
        if not self.read_json("secrets"):
            names = ("id", "neo4j", "broker", "api_key")
            self.write_json("secrets", {name: secrets.token_hex(32) for name in names})
        return self.read_json("secrets")

    def choose_ports(self, api_port: int | None) -> dict[str, int]:
        """Choose and store the ports of `neo4j`, `broker` and `api`.

        The previous ports are reused if they are free, so that exported environment variables remain valid.

        Args:
            api_port: A fixed port for the API, or None to choose one.
        """
        ports = self.read_json("ports")
        # The sockets stay bound until all ports are chosen, so that the ports are distinct.
        with ExitStack() as open_sockets:
            for service in ("neo4j", "broker", "api"):
                probe_socket = open_sockets.enter_context(socket.socket())
                probe_socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                try:
                    probe_socket.bind((HOST, ports.get(service, 0)))
                except OSError:
                    probe_socket.bind((HOST, 0))
                ports[service] = probe_socket.getsockname()[1]
        ports["api"] = api_port or ports["api"]
        self.write_json("ports", ports)
        return ports

    def get_addresses(self) -> dict[str, str]:
        """Return the most recent `url`, `neo4j_uri` and `broker_url`, or an empty dict before the first start."""
        ports = self.read_json("ports")
        if not ports:
            return {}
        return {
            "url": f"http://{HOST}:{ports['api']}",
            "neo4j_uri": f"bolt://{HOST}:{ports['neo4j']}",
            "broker_url": f"redis://:{self.get_secrets()['broker']}@{HOST}:{ports['broker']}/0",
        }


def load_connection_settings() -> Settings:
    """Load the user's settings, with unset connection settings taken from the home's running stack."""
    settings = load_settings()
    record = HomeDirectory(settings.home).read_stack_record()
    stack_values = dict(record["connection"]) if record else {}
    explicit_values = {name: getattr(settings, name) for name in settings.model_fields_set}
    # The stack's credentials must not be sent to a different server.
    for address_name, credential_names in _CREDENTIALS_BY_ADDRESS.items():
        stack_address = stack_values.get(address_name)
        if explicit_values.get(address_name, stack_address) != stack_address:
            for name in credential_names:
                stack_values.pop(name, None)
    return settings.model_copy(update=stack_values | explicit_values)
