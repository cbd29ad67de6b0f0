"""The commands `serve`, `alive` and `doctor`."""

import os
from enum import StrEnum
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Annotated

import typer

from edgewise.cli import output
from edgewise.cli.connections import open_store
from edgewise.cli.options import JsonOption
from edgewise.errors import InvalidInput, Unavailable

if TYPE_CHECKING:
    from edgewise.config.settings import Settings


class ServiceRole(StrEnum):
    """A service that can run as a separate process."""

    API = "api"
    TRAINER = "trainer"
    UPKEEP = "upkeep"
    BEAT = "beat"


def run_service(
    role: ServiceRole,
    host: Annotated[str, typer.Option(help="The API's address.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The API's port.")] = 8000,
    concurrency: Annotated[
        int | None, typer.Option(min=1, help="The number of processes, or of threads for upkeep.")
    ] = None,
) -> None:
    """Run one service in the foreground, with the Neo4j and broker in the EDGEWISE_* settings."""
    from edgewise.config.settings import load_settings
    from edgewise.runtime import service_commands

    settings = load_settings()
    if not (settings.neo4j_uri and settings.broker_url):
        raise InvalidInput("Set EDGEWISE_NEO4J_URI and EDGEWISE_BROKER_URL, or use `edgewise up`.")
    match role:
        case ServiceRole.API:
            _prepare_database(settings)
            metrics_directory = Path(mkdtemp(prefix="edgewise-metrics-"))
            service = service_commands.build_api_command(host, port, metrics_directory, concurrency)
        case ServiceRole.TRAINER:
            service = service_commands.build_trainer_command(concurrency)
        case ServiceRole.UPKEEP:
            service = service_commands.build_upkeep_command(concurrency)
        case ServiceRole.BEAT:
            service = service_commands.build_beat_command()
    os.execvpe(service.command[0], service.command, service.build_environment())


def _prepare_database(settings: Settings) -> None:
    """Migrate the schema and store the owner's key."""
    from edgewise.storage import migrations
    from edgewise.storage.connection import GraphStore
    from edgewise.storage.registry import keys

    owner_key = settings.api_key or ""
    keys.validate_key_strength(owner_key)
    with GraphStore(settings) as store:
        migrations.migrate_schema(store)
        # The API still starts, so that a restart causes no outage for the other keys.
        if not keys.set_owner_key(store, "owner", owner_key):
            output.print_note(
                f"{keys.OWNER_KEY_REJECTED_MESSAGE} Restart with a new value to get an owner key."
            )


def check_liveness(role: ServiceRole) -> None:
    """For health checks: fail unless a worker with this role on this host has a recent heartbeat."""
    from edgewise.storage.registry import health

    with open_store() as store:
        worker_counts = health.count_workers(store, local_only=True)
    if not worker_counts.get(role):
        raise Unavailable(f"No {role} worker on this host has sent a recent heartbeat.")


def run_diagnostics(as_json: JsonOption = False) -> None:
    """Check the installation, the services and the catalogs, and say how to fix each problem."""
    from edgewise.config.home import load_connection_settings
    from edgewise.runtime.diagnostics import run_checks

    results = list(run_checks(load_connection_settings()))
    if as_json:
        output.print_json([result._asdict() for result in results])
    else:
        output.print_table(["state", "check", "finding"], results)
    has_failure = any(result.state == "fail" for result in results)
    raise typer.Exit(1 if has_failure else 0)
