"""The commands `backup`, `restore`, `erase` and `drop`."""

from pathlib import Path
from typing import Annotated

import typer

from edgewise.cli import output
from edgewise.cli.connections import connect_api, open_store
from edgewise.cli.options import CatalogArgument
from edgewise.cli.training import follow_job

CatalogFilterOption = Annotated[
    list[str] | None,
    typer.Option("--catalog", help="Only this catalog. Default: all catalogs and the API keys."),
]


def create_backup(
    file: Annotated[Path, typer.Argument(help="The zip file to write.")],
    catalog_names: CatalogFilterOption = None,
) -> None:
    """Back up catalogs and their models to a file, while they are in use."""
    from edgewise.client.progress import show_progress
    from edgewise.services.backup import writer

    with open_store() as store, show_progress() as report_progress:
        counts_by_catalog = writer.create_backup(store, file, catalog_names or (), report_progress)
    for catalog_name, counts in counts_by_catalog.items():
        print(f"{catalog_name}: {output.format_counts(counts)}")
    print(f"Wrote {file}")


def restore_backup(
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")],
    catalog_names: CatalogFilterOption = None,
    new_name: Annotated[
        str | None, typer.Option("--as", help="Another name for the restored catalog.")
    ] = None,
) -> None:
    """Restore catalogs from a file, into any Neo4j. Nothing is overwritten."""
    from edgewise.client.progress import show_progress
    from edgewise.services.backup import restore

    with open_store() as store, show_progress() as report_progress:
        result = restore.restore_backup(store, file, catalog_names or (), new_name, report_progress)
    for catalog in result.catalogs:
        print(f"Restored {catalog.name}: {output.format_counts(catalog.element_counts)}")
        if catalog.erased_user_count:
            print(
                f"Users excluded from {catalog.name} because they were erased after the backup: "
                f"{catalog.erased_user_count:,}"
            )
    if result.keys:
        print("Restored these keys. Run `edgewise keys revoke ID` for any that was revoked after the backup.")
        output.print_records(["id", "name", "scopes", "catalogs"], result.keys)


def erase_user(
    catalog_name: CatalogArgument, user_id: Annotated[str, typer.Option("--user", help="The user's id.")]
) -> None:
    """Erase a user, and reject their events from now on."""
    response = connect_api().send_catalog_request(catalog_name, "DELETE", "/users", id=user_id)
    if response["known"]:
        print("The user is erased.")
    else:
        print("The catalog had no such user. It will reject their events.")


def drop_catalog(
    catalog_name: CatalogArgument,
    is_confirmed: Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")] = False,
) -> None:
    """Delete a catalog with all its data and models."""
    if not is_confirmed:
        typer.confirm(f"Permanently delete {catalog_name}?", abort=True)
    job = connect_api().send_catalog_request(catalog_name, "DELETE", "")
    follow_job(job["id"])
    print(f"Dropped {catalog_name}.")
