"""The commands `catalog` and `cypher`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgewise.cli import output
from edgewise.cli.connections import open_store
from edgewise.cli.options import JsonOption, LanguageOption, TimeZoneOption, parse_assignments
from edgewise.errors import InvalidInput

if TYPE_CHECKING:
    from edgewise.storage.registry.catalogs import CatalogSummary

_DEFAULT_RATING_SCALE = 5


def manage_catalogs(
    catalog_name: Annotated[
        str | None, typer.Argument(metavar="name", help="Default: list all catalogs.")
    ] = None,
    language: LanguageOption = None,
    time_zone: TimeZoneOption = None,
    news: Annotated[bool | None, typer.Option(help="Items are articles with a one-day lifetime.")] = None,
    transitions: Annotated[bool | None, typer.Option(help="Count transitions for /next.")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", help="NAME=VALUE, such as event_types.view.seen=false. null is the default."),
    ] = None,
    forget_loads: Annotated[bool, typer.Option(help="Accept the data that incomplete loads wrote.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show catalogs, or change the settings of one."""
    from edgewise.schemas.catalog_settings import Policy
    from edgewise.schemas.requests import CatalogSettings
    from edgewise.services.catalogs import configure_catalog
    from edgewise.storage import migrations
    from edgewise.storage.registry import catalogs

    settings = _nest_settings(parse_assignments(assignments))
    # Raises `InvalidInput` for an invalid setting, before the catalog is created.
    Policy().apply_patch(settings)
    changes = CatalogSettings(
        language=language, time_zone=time_zone, news=news, transitions=transitions, settings=settings
    )
    has_changes = language or time_zone or settings or news is not None or transitions is not None
    if catalog_name is None and (has_changes or forget_loads):
        raise InvalidInput("Name the catalog to change.")
    with open_store() as store:
        if catalog_name and has_changes:
            migrations.migrate_schema(store)
            configure_catalog(store, catalog_name, changes)
        if catalog_name and forget_loads:
            catalogs.clear_incomplete_loads(store, catalog_name)
        names = [catalog_name] if catalog_name else catalogs.list_catalog_names(store)
        summaries = [catalogs.get_catalog_summary(store, name) for name in names]
    if as_json:
        output.print_json(summaries[0] if catalog_name else summaries)
        return
    for summary in summaries:
        _print_summary(summary)


def _print_summary(summary: CatalogSummary) -> None:
    from edgewise.schemas.catalog_settings import Policy

    sizes = output.format_counts(summary["sizes"])
    print(f"{summary['name']} ({summary['language']}, {summary['time_zone']}): {sizes}")
    if summary["news"]:
        print("  news: on")
    if summary["transitions"]:
        print("  transitions: on")
    if summary["event_weights"]:
        print(f"  event weights: {output.format_event_weights(summary['event_weights'])}")
    for name, value in Policy(**summary["settings"]).model_dump(exclude_defaults=True).items():
        if (name, value) != ("rating_scale", _DEFAULT_RATING_SCALE):
            print(f"  {name} = {output.format_cell(value)}")
    for model in summary["models"]:
        print(f"  model {model['name']}, version {model['version']}")
    for command in summary["incomplete_loads"]:
        print(f"  incomplete: {output.format_cell(command)}")


def _nest_settings(values_by_path: dict[str, Any]) -> dict[str, Any]:
    """Convert `event_types.TYPE.FIELD` paths to nested dicts. An event type may contain dots."""
    settings: dict[str, Any] = {}
    for path, value in values_by_path.items():
        setting, _, subpath = path.partition(".")
        keys = [setting, *subpath.rsplit(".", 1)] if subpath else [setting]
        parent = settings
        for key in keys[:-1]:
            parent = parent.setdefault(key, {})
            if not isinstance(parent, dict):
                raise InvalidInput(f"--set assigns both {key} and {path}. Set them in separate commands.")
        parent[keys[-1]] = value
    return settings


def run_cypher(
    query: Annotated[str, typer.Argument(help="A query, or the name of a recipe such as co_citation.")],
    assignments: Annotated[
        list[str] | None, typer.Option("--param", help="NAME=TEXT, or NAME:=JSON for other types.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run Cypher as the database's owner. The query can write."""
    from edgewise.storage.user_queries.unrestricted import run_unrestricted_query

    parameters = _parse_query_parameters(assignments or [])
    with open_store() as store:
        columns, rows = run_unrestricted_query(store, query, parameters)
    if as_json:
        output.print_json({"columns": columns, "rows": rows})
    elif columns:
        output.print_table(columns, rows)


def _parse_query_parameters(assignments: list[str]) -> dict[str, Any]:
    parameters: dict[str, Any] = {}
    for assignment in assignments:
        name, separator, text = assignment.partition("=")
        if separator and not name.endswith(":"):
            parameters[name] = text
        else:
            parameters |= parse_assignments([assignment.replace(":=", "=", 1)])
    return parameters
