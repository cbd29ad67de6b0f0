"""The commands `up`, `down`, `status` and `env`, which control the embedded stack."""

import shlex
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from edgewise.cli import output
from edgewise.cli.connections import connect_api
from edgewise.errors import InvalidInput, Unavailable

if TYPE_CHECKING:
    from edgewise.config.settings import Settings


def start_stack(
    detach: Annotated[bool, typer.Option(help="Return once it is ready, and leave it running.")] = False,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="The API's port. Default: a free one.")
    ] = None,
) -> None:
    """Start Neo4j, the broker, the workers and the API, accessible from this machine only."""
    from edgewise.config.settings import load_settings
    from edgewise.runtime.stack_control import start_detached_stack

    if not find_spec("torch"):
        raise Unavailable("The embedded stack needs the workers. Install Edgewise with its `all` extra.")
    settings = load_settings()
    _print_upgrade_notice(settings)
    if detach:
        url = start_detached_stack(settings, port)["connection"]["url"]
        print(f"Edgewise is running at {url}. Stop it with `edgewise down`.")
    else:
        from edgewise.runtime.supervisor import Supervisor

        def print_url(connection_settings: Settings) -> None:
            print(f"Edgewise is running at {connection_settings.url}. Stop it with Ctrl-C.", flush=True)

        Supervisor(settings, port).run(print_url)


def _print_upgrade_notice(settings: Settings) -> None:
    from edgewise.config.home import HomeDirectory
    from edgewise.runtime import neo4j_server, store_upgrade
    from edgewise.runtime.stack_control import get_running_stack
    from edgewise.runtime.stack_plan import is_server_embedded

    if not is_server_embedded(settings, "neo4j_uri"):
        return
    home = HomeDirectory(settings.home)
    stored_version = store_upgrade.get_outdated_version(home)
    if not stored_version:
        return
    target_version = neo4j_server.get_version()
    if get_running_stack(home):
        output.print_note(
            f"The store is upgraded to Neo4j {target_version} at the next start: run `edgewise down` first."
        )
    else:
        output.print_note(
            f"Upgrading the store from Neo4j {stored_version} to {target_version}. The original is kept in "
            f"{home.path}/neo4j-before-*, which you can delete once you no longer need a rollback."
        )


def stop_stack() -> None:
    """Stop the stack. Its data is kept."""
    from edgewise.config.home import HomeDirectory
    from edgewise.config.settings import load_settings
    from edgewise.runtime import stack_control

    was_running = stack_control.stop_stack(HomeDirectory(load_settings().home))
    print("Edgewise has stopped." if was_running else "Edgewise was not running.")


def print_status() -> None:
    """Print the state of each service. Fails unless all run, the API is ready and the disk has space."""
    from edgewise.config.home import HomeDirectory, load_connection_settings
    from edgewise.runtime import stack_control
    from edgewise.storage.disk_space import DiskGuard

    settings = load_connection_settings()
    statuses = stack_control.list_service_statuses(HomeDirectory(settings.home))
    if statuses:
        output.print_table(["service", "state", "pid"], statuses)
        print(f"Data and logs: {settings.home}")
    DiskGuard(settings).require_space()
    failures = [f"{status.name}: {status.state}" for status in statuses if status.state != "running"]
    if failures:
        raise Unavailable(f"Not every service is running ({', '.join(failures)}).")
    connect_api().send_request("GET", "/readyz")
    print(f"Edgewise is ready at {settings.url}")


def print_environment(
    name: Annotated[str | None, typer.Argument(help="Print only this value, such as API_KEY.")] = None,
) -> None:
    """Print `export` lines with the addresses, the passwords and the owner's key."""
    from edgewise.config.home import CONNECTION_SETTINGS

    settings = load_running_settings()
    values = {}
    for setting in ("home", *CONNECTION_SETTINGS):
        if value := getattr(settings, setting):
            values[setting.upper()] = str(value)
    if name is None:
        for variable, value in values.items():
            print(f"export EDGEWISE_{variable}={shlex.quote(value)}")
        return
    variable = name.upper().removeprefix("EDGEWISE_")
    if variable not in values:
        raise InvalidInput(f"Unknown variable {name!r}. The variables are: {', '.join(values)}.")
    print(values[variable])


def load_running_settings() -> Settings:
    """Return the connection settings. Raise `Unavailable` if they have no API address."""
    from edgewise.config.home import load_connection_settings
    from edgewise.config.settings import NOT_RUNNING_MESSAGE

    settings = load_connection_settings()
    if settings.url is None:
        raise Unavailable(NOT_RUNNING_MESSAGE)
    return settings
