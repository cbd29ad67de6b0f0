"""The `keys` command group."""

from typing import Annotated

import typer

from edgewise.cli import output
from edgewise.cli.connections import connect_api
from edgewise.cli.options import JsonOption
from edgewise.schemas.limits import DEFAULT_RATE_LIMIT

app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@app.command("create")
def create_key(
    name: Annotated[str, typer.Argument(help="A label, such as the application that uses the key.")],
    scope_lists: Annotated[
        list[str] | None, typer.Option("--scope", help="read, write, users, metrics or admin. Default: read.")
    ] = None,
    catalog_names: Annotated[
        list[str] | None, typer.Option("--catalog", help="Restrict it to this catalog. Default: all.")
    ] = None,
    rate_limit: Annotated[int, typer.Option("--rate", help="Requests per minute.")] = DEFAULT_RATE_LIMIT,
    as_json: JsonOption = False,
) -> None:
    """Create a key and print its secret, which cannot be retrieved later."""
    scopes = [scope.strip() for scope_list in scope_lists or ["read"] for scope in scope_list.split(",")]
    body = {"name": name, "scopes": scopes, "catalogs": catalog_names, "rate": rate_limit}
    key = connect_api().send_request("POST", "/v1/keys", body)
    if as_json:
        output.print_json(key)
    else:
        print(key["key"])
        output.print_note(
            f"Store it: it cannot be shown again. `edgewise keys revoke {key['id']}` revokes it."
        )


@app.command("list")
def list_keys(as_json: JsonOption = False) -> None:
    """List the keys, without their secrets."""
    response = connect_api().send_request("GET", "/v1/keys")
    if as_json:
        output.print_json(response)
    else:
        output.print_records(["id", "name", "scopes", "catalogs", "rate", "revoked_at"], response["keys"])


@app.command("revoke")
def revoke_key(key_id: Annotated[str, typer.Argument(metavar="id", help="An id from `keys list`.")]) -> None:
    """Revoke a key."""
    from edgewise.client.transport import encode_path_segment

    key = connect_api().send_request("DELETE", f"/v1/keys/{encode_path_segment(key_id)}")
    print(f"The key {key['id']} ({output.format_cell(key['name'])}) is revoked.")
