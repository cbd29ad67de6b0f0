"""Upgrades a home's Neo4j store to the embedded server's version.

Opening a store with a newer server is irreversible, so the server opens a copy in a staging directory. The copy
replaces the store only after the schema has migrated and the server has shut down. Until then the original is
only read, so a failure or a crash at any point leaves it usable by the previous release.
"""

import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from edgewise.config.home import HOST, HomeDirectory, write_private_file
from edgewise.config.settings import Settings
from edgewise.config.stack_record import ConnectionSettings, StackRecord
from edgewise.errors import Conflict, Unavailable
from edgewise.runtime import neo4j_server, processes

#: Edgewise 0.1 embedded this version and wrote no version file.
_UNRECORDED_VERSION = "5.26"
_VERSION_FILE = "server-version"
#: The default reserve of `DiskGuard`, which rejects writes when less is free.
_RESERVE_BYTES = 2**30
#: Includes the crash recovery of a large store.
_START_TIMEOUT_SECONDS = 1800
_DATABASE_TIMEOUT_SECONDS = 60


def get_outdated_version(home: HomeDirectory) -> str | None:
    """Return the Neo4j version of the home's store if it requires an upgrade, and otherwise None.

    Raises:
        Conflict: A server newer than the embedded one has opened the store.
    """
    store_directory = home.path / "neo4j"
    if not (store_directory / "data" / "databases").exists():
        return None
    version_path = store_directory / _VERSION_FILE
    version = version_path.read_text().strip() if version_path.exists() else _UNRECORDED_VERSION
    embedded_version = neo4j_server.get_version()
    if _parse_version(version) > _parse_version(embedded_version):
        raise Conflict(
            f"The store in {store_directory} requires Neo4j {version}, and this Edgewise embeds "
            f"{embedded_version}. Upgrade Edgewise."
        )
    return None if version == embedded_version else version


def upgrade_store(settings: Settings, jar_paths: list[Path]) -> None:
    """Upgrade the store in `settings.home` to the embedded server's version. The caller holds the home's lock.

    Args:
        settings: Selects the home.
        jar_paths: The class path of the embedded server.

    Raises:
        Conflict: The store is newer than the embedded server.
        Unavailable: Disk space is insufficient or the upgrade failed. The store is unchanged.
    """
    home = HomeDirectory(settings.home)
    staging = HomeDirectory(home.path / "upgrade")
    store_directory = home.path / "neo4j"
    staged_directory = staging.path / "neo4j"
    # A crash between the two renames below leaves the completed copy in the staging directory.
    if not store_directory.exists() and staging.read_json("completed") and staged_directory.exists():
        staged_directory.rename(store_directory)
    shutil.rmtree(staging.path, ignore_errors=True)
    version = get_outdated_version(home)
    if version is None:
        _write_version(store_directory)
        return
    _check_free_space(store_directory)
    try:
        with _interrupt_on_termination():
            staging.write_json("secrets", home.get_secrets())
            shutil.copytree(store_directory, staged_directory)
            _migrate_copy(settings, staging, jar_paths)
    except BaseException as error:
        shutil.rmtree(staging.path, ignore_errors=True)
        cause = " ".join(str(error).split()).rstrip(".") or "it was interrupted"
        raise Unavailable(
            f"The upgrade from Neo4j {version} to {neo4j_server.get_version()} failed: {cause}. The store in "
            f"{store_directory} is unchanged, and the previous release opens it. See {home.get_log_path('upgrade')}"
        ) from error
    _write_version(staged_directory)
    staging.write_json("completed", {"from": version})
    os.sync()
    store_directory.rename(home.path / f"neo4j-before-{datetime.now(UTC):%Y%m%dT%H%M%SZ}")
    staged_directory.rename(store_directory)
    shutil.rmtree(staging.path)


def _parse_version(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def _write_version(store_directory: Path) -> None:
    write_private_file(store_directory / _VERSION_FILE, neo4j_server.get_version())


def _check_free_space(store_directory: Path) -> None:
    file_sizes = (path.stat().st_size for path in store_directory.rglob("*") if path.is_file())
    required_bytes = sum(file_sizes) + _RESERVE_BYTES
    free_bytes = shutil.disk_usage(store_directory.parent).free
    if free_bytes < required_bytes:
        raise Unavailable(
            f"Upgrading Neo4j copies {store_directory}, which requires {required_bytes / 2**30:.1f} GiB of disk "
            f"space; {free_bytes / 2**30:.1f} GiB is free. Free some space and run `edgewise up` again."
        )


@contextmanager
def _interrupt_on_termination() -> Iterator[None]:
    """Make SIGTERM raise KeyboardInterrupt, so that `edgewise down` runs the cleanup."""
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


def _migrate_copy(settings: Settings, staging: HomeDirectory, jar_paths: list[Path]) -> None:
    """Start the embedded server on the staged copy, migrate the schema and shut the server down."""
    home = HomeDirectory(settings.home)
    port = staging.choose_ports(None)["neo4j"]
    connection: ConnectionSettings = {
        "neo4j_uri": staging.get_addresses()["neo4j_uri"],
        "neo4j_user": "neo4j",
        "neo4j_password": home.get_secrets()["neo4j"],
        "neo4j_database": "neo4j",
    }
    command = neo4j_server.configure_server(staging, jar_paths, port)
    with home.get_log_path("upgrade").open("wb") as log:
        server = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, umask=0o077
        )
    try:
        # With this record, the next `up` or `down` stops the server if this process is killed.
        record: StackRecord = {
            "boot": processes.get_boot_id(),
            "supervisor": processes.get_process_identity(os.getpid()),
            "services": {"neo4j": processes.get_process_identity(server.pid)},
            "connection": connection,
            "ready": False,
        }
        home.write_stack_record(record)
        _wait_for_port(server, port)
        _migrate_schema(settings.model_copy(update=connection))
        server.terminate()
        server.wait(_START_TIMEOUT_SECONDS)
    finally:
        server.kill()
        server.wait()
        home.stack_record_path.unlink(missing_ok=True)
        debug_log_path = staging.path / "neo4j" / "logs" / "debug.log"
        if debug_log_path.exists():
            shutil.copyfile(debug_log_path, home.get_log_path("upgrade-debug"))


def _wait_for_port(server: subprocess.Popen[bytes], port: int) -> None:
    """Wait until Neo4j listens, which it does once it has opened its databases or has failed to."""
    deadline = time.monotonic() + _START_TIMEOUT_SECONDS
    while server.poll() is None:
        with suppress(OSError), socket.create_connection((HOST, port), timeout=1):
            return
        if time.monotonic() > deadline:
            raise Unavailable(f"Neo4j did not start within {_START_TIMEOUT_SECONDS} seconds")
        time.sleep(0.2)
    raise Unavailable(f"Neo4j exited with status {server.returncode}")


def _migrate_schema(connection: Settings) -> None:
    from edgewise.storage import migrations
    from edgewise.storage.connection import GraphStore

    deadline = time.monotonic() + _DATABASE_TIMEOUT_SECONDS
    with GraphStore(connection) as store:
        while True:
            try:
                return migrations.migrate_schema(store)
            except Unavailable as error:
                if time.monotonic() > deadline:
                    raise Unavailable("Neo4j started but could not open the database") from error
                time.sleep(0.2)
