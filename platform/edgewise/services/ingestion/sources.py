"""Loads a catalog from queries on external graphs, and lists, refreshes and forgets the saved ones."""

from collections import Counter
from functools import partial

from edgewise import readers
from edgewise.config.settings import Settings
from edgewise.errors import Conflict, NotFound
from edgewise.readers.formats.query_rows import EmptyQueryResult, QueryRows
from edgewise.readers.options import Options
from edgewise.readers.tables import ParsedTables
from edgewise.services.ingestion.loader import LoadCounts
from edgewise.services.ingestion.source_loader import SourceLoader
from edgewise.storage import sources
from edgewise.storage.batches import ProgressCallback
from edgewise.storage.connection import GraphStore
from edgewise.storage.external.connection import stream_external_rows
from edgewise.storage.registry import catalogs
from edgewise.storage.registry.catalogs import Catalog
from edgewise.storage.sources import Source


def list_sources(store: GraphStore, catalog_name: str, source_name: str | None = None) -> list[Source]:
    """Return all saved sources, or only `source_name`, in refresh order.

    Item sources are last, because an item can be deleted only after the other sources stop referencing it.

    Raises:
        NotFound: The catalog or the named source does not exist.
    """
    catalogs.get_catalog(store, catalog_name)
    saved_sources = sources.list_saved_sources(store, catalog_name)
    if source_name is not None:
        saved_sources = [source for source in saved_sources if source.name == source_name]
        if not saved_sources:
            raise NotFound(
                f"The catalog {catalog_name!r} has no source {source_name!r}. "
                f"`edgewise sources {catalog_name}` lists its sources."
            )
    return sorted(saved_sources, key=lambda source: source.kind in ("items", "papers"))


def forget_source(store: GraphStore, catalog_name: str, source_name: str) -> None:
    """Exclude a saved source from refreshes, and keep its data. Raise `NotFound` if it does not exist."""
    list_sources(store, catalog_name, source_name)
    store.run_locked_transaction(catalog_name, partial(sources.remove_source_name, source_name=source_name))


def read_source(source: Source, settings: Settings, options: Options) -> ParsedTables:
    """Run the query of `source` on its connection in `settings`, and parse the rows."""
    rows = stream_external_rows(settings, source.connection, source.query)
    return readers.read(source.kind, [QueryRows(source.name or source.connection, rows)], options)


def load_source(
    store: GraphStore,
    catalog: Catalog,
    source: Source,
    tables: ParsedTables,
    options: Options,
    report_progress: ProgressCallback,
) -> LoadCounts:
    """Write the `tables` that were read from `source` with `options`.

    Only a saved source deletes stale data. An unsaved one still records its ownership, since it may be saved later.
    """
    source_id = store.run_locked_transaction(catalog.name, partial(sources.register_source, source=source))
    is_saved = source.name is not None
    skipped_count = options.rejects.row_count if options.rejects else 0
    loader = SourceLoader(
        store,
        catalog,
        source.kind,
        _build_load_arguments(source),
        report_progress,
        source_id=source_id,
        # A skipped row still exists in the source, and it cannot be matched to a stored row.
        mirror_deletions=is_saved and not skipped_count,
    )
    counts = loader.load_tables(tables)
    sources.record_load(store, catalog.name, source_id, max(tables.count_rows().values()), is_saved)
    return counts | {"bad rows skipped": skipped_count}


def refresh_sources(
    store: GraphStore,
    settings: Settings,
    catalog_name: str,
    report_progress: ProgressCallback,
    source_name: str | None = None,
) -> LoadCounts:
    """Synchronize a catalog with all its saved sources, or with `source_name`, and return the total counts.

    All sources are read and validated first, so nothing changes if one is empty, malformed or unreachable.
    """
    time_zone = catalogs.get_catalog(store, catalog_name).time_zone
    parsed_sources = []
    for source in list_sources(store, catalog_name, source_name):
        options = _build_read_options(source, time_zone)
        try:
            parsed_sources.append((source, read_source(source, settings, options), options))
        except EmptyQueryResult:
            raise Conflict(
                f"The source {source.name!r} returned no rows, so nothing was changed. "
                f"Restore its data, or run `edgewise sources {catalog_name} {source.name} --forget`."
            ) from None
    total_counts: Counter[str] = Counter()
    for source, tables, options in parsed_sources:
        catalog = catalogs.get_catalog(store, catalog_name)
        total_counts.update(load_source(store, catalog, source, tables, options, report_progress))
    return dict(total_counts)


def _build_read_options(source: Source, time_zone: str) -> Options:
    saved = source.read_options
    return Options.from_arguments(
        time_zone,
        saved.skip_bad_rows,
        columns=saved.column_mapping,
        date_order=saved.date_order,
        decimal=saved.decimal,
    )


def _build_load_arguments(source: Source) -> list[str]:
    """Return the command-line arguments that load `source`. Cypher queries expect `--save` at index 4."""
    arguments = ["--from-neo4j", source.connection, "--query", source.query]
    if source.name:
        arguments += ["--save", source.name]
    return [*arguments, *_build_read_options(source, "UTC").command_line_arguments]
