"""The commands `load` and `sources`."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgewise.cli import output
from edgewise.cli.connections import open_store
from edgewise.cli.options import (
    CatalogArgument,
    DateOrderOption,
    DecimalOption,
    EncodingOption,
    JsonOption,
    LanguageOption,
    MappingOption,
    SheetOption,
    TimeZoneOption,
    parse_mappings,
)
from edgewise.errors import InvalidInput
from edgewise.readers import DATA_KINDS

if TYPE_CHECKING:
    from edgewise.readers.rejects import RejectLog
    from edgewise.services.ingestion.loading import LoadResult, ParsedInput
    from edgewise.storage.sources import Source

_MAX_PRINTED_ROWS = 5
_MAX_CELL_LENGTH = 40


def load_data(
    catalog_name: CatalogArgument,
    kind: Annotated[str, typer.Argument(help=f"One of: {', '.join(DATA_KINDS)}.")],
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Files, or a MovieLens or MIND directory.")
    ] = None,
    language: LanguageOption = None,
    time_zone: TimeZoneOption = None,
    mappings: MappingOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = "utf-8",
    date_order: DateOrderOption = None,
    decimal: DecimalOption = None,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Load the valid rows, and write the others to a file.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Preview the parsed data, and write nothing.")
    ] = False,
    connection: Annotated[
        str | None, typer.Option("--from-neo4j", help="Read from this connection instead of files.")
    ] = None,
    query: Annotated[str | None, typer.Option(help="The Cypher query to run on that connection.")] = None,
    source_name: Annotated[
        str | None, typer.Option("--save", help="Save the query as a source of this name.")
    ] = None,
) -> None:
    """Validate files or a query's rows, then add them to a catalog. Loading them again changes nothing."""
    from edgewise.client.progress import show_progress
    from edgewise.services.ingestion.loading import LoadRequest, load_input, read_input

    request = LoadRequest(
        catalog_name=catalog_name,
        kind=kind,
        paths=paths or (),
        connection=connection,
        query=query,
        source_name=source_name,
        language=language,
        time_zone=time_zone,
        column_mapping=parse_mappings(mappings),
        sheet=sheet,
        encoding=encoding,
        date_order=date_order,
        decimal=decimal,
        skip_bad_rows=skip_bad_rows,
    )
    parsed = read_input(request, open_store, allow_offline=dry_run)
    for note in parsed.tables.notes:
        output.print_note(note)
    if dry_run:
        _print_preview(parsed)
        return
    with open_store() as store:
        if rejects := parsed.options.rejects:
            _print_rejected_rows(rejects, rejects.write_files(Path.cwd()))
        with show_progress() as report_progress:
            result = load_input(store, parsed, report_progress)
    _print_load_result(parsed, result)


def manage_sources(
    catalog_name: CatalogArgument,
    source_name: Annotated[str | None, typer.Argument(metavar="name", help="Default: all sources.")] = None,
    refresh: Annotated[bool, typer.Option("--refresh", help="Load again, and mirror deletions.")] = False,
    forget: Annotated[bool, typer.Option("--forget", help="Stop refreshing it, and keep its data.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List, refresh or forget the queries that `load --save` has saved."""
    from edgewise.client.progress import show_progress
    from edgewise.config.settings import load_settings
    from edgewise.services.ingestion import sources

    if forget:
        if refresh or source_name is None:
            raise InvalidInput("--forget requires a source name and cannot be combined with --refresh.")
        with open_store() as store:
            sources.forget_source(store, catalog_name, source_name)
        print(f"Forgot {source_name}. Its data stays in {catalog_name}.")
        return
    with open_store() as store:
        records = [
            _describe_source(source) for source in sources.list_sources(store, catalog_name, source_name)
        ]
        if refresh:
            with show_progress() as report_progress:
                counts = sources.refresh_sources(
                    store, load_settings(), catalog_name, report_progress, source_name
                )
    if as_json:
        output.print_json(counts if refresh else records)
    elif not records:
        output.print_note(
            f"{catalog_name} has no sources. `edgewise load --from-neo4j ... --save NAME` adds one."
        )
    elif refresh:
        print(f"Refreshed {catalog_name}: {output.format_counts(counts) or 'nothing'}.")
    else:
        output.print_records(list(records[0]), records)


def _describe_source(source: Source) -> dict[str, str | int | None]:
    return {
        "name": source.name,
        "kind": source.kind,
        "connection": source.connection,
        "rows": source.row_count,
        "loaded_at": source.loaded_at,
        "query": source.query,
    }


def _print_load_result(parsed: ParsedInput, result: LoadResult) -> None:
    summary = result.catalog_summary
    print(f"Loaded into {summary['name']}: {output.format_counts(result.counts) or 'nothing'}.")
    print(f"It now has {output.format_counts(summary['sizes']) or 'nothing'}.")
    has_events = parsed.tables.events is not None or parsed.tables.impressions is not None
    if has_events and summary["event_weights"]:
        print(f"Event weights: {output.format_event_weights(summary['event_weights'])}.")
    if summary["sizes"]["placeholders"]:
        output.print_note(
            "Placeholders are items that events or citations refer to, but that have no item record. "
            "They are not served."
        )
    if result.language_changed:
        output.print_note(
            f"The catalog's language is now {summary['language']!r}. `edgewise catalog --language` changes it."
        )


def _print_rejected_rows(rejects: RejectLog, reject_paths: dict[str, Path]) -> None:
    for file_name, rejected_rows in rejects.rows_by_source.items():
        message = f"{file_name}: {rejected_rows.errors.row_count:,} bad row(s) are skipped."
        if reject_paths:
            message += f" Correct them in {reject_paths[file_name]} and load that file with the same options."
        output.print_note(message)
        for row_number, reason, _ in islice(rejected_rows, _MAX_PRINTED_ROWS):
            output.print_note(f"  {rejected_rows.position_unit} {row_number}, {reason}.")


def _print_preview(parsed: ParsedInput) -> None:
    for file_name, column_by_field in parsed.options.resolved_columns.items():
        print(f"Columns of {output.format_cell(file_name)}:")
        output.print_table(["field", "column"], column_by_field.items())
    for table_name, chunks in parsed.tables.get_chunks().items():
        frame = next((chunk for chunk in chunks if len(chunk)), None)
        if frame is None:
            continue
        if table_name == "events":
            frame = frame.drop("repeat", "replay")
        frame = frame.select(column for column in frame if column.count()).head(_MAX_PRINTED_ROWS)
        print(f"\nFirst {table_name}:")
        output.print_table(
            frame.columns, ([_truncate_cell(value) for value in row] for row in frame.iter_rows())
        )
    if parsed.options.rejects:
        _print_rejected_rows(parsed.options.rejects, {})
    row_counts = output.format_counts(parsed.tables.count_rows()) or "nothing"
    print(f"\nRead for {parsed.request.catalog_name}: {row_counts}. Nothing was written.")


def _truncate_cell(value: Any) -> str:
    text = str(value) if isinstance(value, float) else output.format_cell(value)
    return text if len(text) <= _MAX_CELL_LENGTH else text[: _MAX_CELL_LENGTH - 3] + "..."
