"""The load use case. `read_input` validates all input without writing, and `load_input` then stores it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edgewise import readers
from edgewise.config.settings import load_settings
from edgewise.errors import InvalidInput, NotFound, Unavailable
from edgewise.readers.options import Options
from edgewise.readers.tables import ParsedTables
from edgewise.services.ingestion import sources
from edgewise.services.ingestion.loader import (
    LoadCounts,
    TableLoader,
    build_item_records,
    validate_entity_dimension,
)
from edgewise.storage import migrations
from edgewise.storage.batches import ProgressCallback
from edgewise.storage.connection import GraphStore
from edgewise.storage.registry import catalogs
from edgewise.storage.sources import Source, SourceReadOptions


@dataclass(frozen=True, kw_only=True)
class LoadRequest:
    """What to load: either `paths`, or a `query` on an external `connection`.

    Attributes:
        kind: One of `readers.DATA_KINDS`.
        source_name: Saves the query as a refreshable source.
        language: The catalog's new language, if given.
        time_zone: The catalog's new time zone, if given.
        column_mapping: The two sides of each `--map`.
    """

    catalog_name: str
    kind: str
    paths: Sequence[Path] = ()
    connection: str | None = None
    query: str | None = None
    source_name: str | None = None
    language: str | None = None
    time_zone: str | None = None
    column_mapping: Sequence[tuple[str, str]] = ()
    sheet: str | None = None
    encoding: str = "utf-8"
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal["point", "comma"] | None = None
    skip_bad_rows: bool = False


@dataclass(frozen=True)
class ParsedInput:
    """Validated input. `options` has the detected columns and rejected rows; `source` is None for files."""

    request: LoadRequest
    tables: ParsedTables
    options: Options
    source: Source | None


@dataclass(frozen=True)
class LoadResult:
    """The row counts of a load, the catalog's summary after it, and whether it detected a new language."""

    counts: LoadCounts
    catalog_summary: catalogs.CatalogSummary
    language_changed: bool


def read_input(
    request: LoadRequest, open_store: Callable[[], GraphStore], allow_offline: bool
) -> ParsedInput:
    """Read and validate the files or the query result of `request`.

    Args:
        request: What to load.
        open_store: Connects to the database, to read the catalog's time zone and attribute types.
        allow_offline: Whether to assume UTC if the database is unavailable. Otherwise that fails before the read.

    Raises:
        InvalidInput: The request or its data is invalid.
    """
    _validate_request(request)
    options = Options.from_arguments(
        request.time_zone or _fetch_time_zone(open_store, request.catalog_name, allow_offline),
        request.skip_bad_rows,
        columns=request.column_mapping,
        sheet=request.sheet,
        encoding=request.encoding,
        date_order=request.date_order,
        decimal=request.decimal,
    )
    if request.connection is None or request.query is None:
        parsed = ParsedInput(request, readers.read(request.kind, request.paths, options), options, None)
    else:
        saved_options = SourceReadOptions(
            request.column_mapping, request.date_order, request.decimal, request.skip_bad_rows
        )
        source = Source(request.kind, request.connection, request.query, request.source_name, saved_options)
        parsed = ParsedInput(request, sources.read_source(source, load_settings(), options), options, source)
    _check_catalog_conflicts(parsed, open_store)
    return parsed


def _check_catalog_conflicts(parsed: ParsedInput, open_store: Callable[[], GraphStore]) -> None:
    """Apply the checks of `load_input` that depend on the catalog, if it exists and the database is available.

    Raises:
        InvalidInput: An attribute type or the entity dimension conflicts with the catalog.
    """
    if parsed.tables.items is None and parsed.tables.entities is None:
        return
    with suppress(NotFound, Unavailable), open_store() as store:
        catalog = catalogs.get_catalog(store, parsed.request.catalog_name)
        build_item_records(catalog, parsed.tables)
        validate_entity_dimension(catalog, parsed.tables)


def load_input(store: GraphStore, parsed: ParsedInput, report_progress: ProgressCallback) -> LoadResult:
    """Write the result of `read_input`, migrating the schema and creating the catalog if necessary."""
    request = parsed.request
    migrations.migrate_schema(store)
    catalog = catalogs.ensure_catalog(store, request.catalog_name, request.language, request.time_zone)
    if parsed.source:
        counts = sources.load_source(
            store, catalog, parsed.source, parsed.tables, parsed.options, report_progress
        )
    else:
        arguments = [*(str(path.resolve()) for path in request.paths), *parsed.options.command_line_arguments]
        counts = TableLoader(store, catalog, request.kind, arguments, report_progress).load_tables(
            parsed.tables
        )
    summary = catalogs.get_catalog_summary(store, catalog.name)
    return LoadResult(counts, summary, language_changed=summary["language"] != (catalog.language or "en"))


def _validate_request(request: LoadRequest) -> None:
    catalogs.validate_catalog_arguments(request.catalog_name, request.language, request.time_zone)
    has_query = request.query is not None
    if (request.connection is not None) != has_query or bool(request.paths) == has_query:
        raise InvalidInput("Pass either file paths, or --from-neo4j CONNECTION with --query CYPHER.")
    if request.source_name is not None:
        catalogs.validate_name(request.source_name, "source")
        if request.paths:
            raise InvalidInput("--save requires --from-neo4j and --query. Files cannot be saved as a source.")


def _fetch_time_zone(open_store: Callable[[], GraphStore], catalog_name: str, allow_offline: bool) -> str:
    try:
        with open_store() as store:
            return catalogs.get_catalog(store, catalog_name).time_zone
    except NotFound:
        return "UTC"
    except Unavailable:
        if not allow_offline:
            raise
        return "UTC"
