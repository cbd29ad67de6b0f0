"""Writes parsed tables to a catalog in batches. The load is recorded as incomplete until its last batch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, cast

import polars as pl

from edgewise.data import Mention
from edgewise.errors import InvalidInput
from edgewise.readers.spool import FrameSpool
from edgewise.readers.tables import ParsedTables
from edgewise.schemas.limits import DEFAULT_EVENT_TYPE
from edgewise.storage.batches import BATCH_SIZE, ProgressCallback, prefetch_batches, split_batches
from edgewise.storage.connection import CatalogTransaction, GraphStore
from edgewise.storage.graph import attributes, events, impressions, items, knowledge, papers, transitions
from edgewise.storage.graph.event_identity import Event
from edgewise.storage.registry import catalogs, loads
from edgewise.storage.registry.catalogs import Catalog

#: Row counts by the label under which they are reported, such as `new events`.
type LoadCounts = dict[str, int]
type BatchWriter[T] = Callable[[CatalogTransaction, Any], T]

_EDGE_BATCH_SIZE = 5 * BATCH_SIZE // 2
_ITEM_BATCH_SIZE = BATCH_SIZE // 4
_IMPRESSION_BATCH_SIZE = BATCH_SIZE // 2


class TableLoader:
    """Runs one load. Loads are idempotent, so repeating an interrupted one completes it.

    Args:
        store: The database.
        catalog: The target catalog.
        kind: The data kind, such as `interactions`.
        arguments: The command-line arguments after `kind` that repeat this load.
        report_progress: Receives the current stage and its completed fraction.
    """

    def __init__(
        self,
        store: GraphStore,
        catalog: Catalog,
        kind: str,
        arguments: Sequence[str],
        report_progress: ProgressCallback,
    ) -> None:
        self._store = store
        self._catalog = catalog
        self._kind = kind
        self._arguments = arguments
        self._progress_callback = report_progress
        self._counts: LoadCounts = {}

    def load_tables(self, tables: ParsedTables) -> LoadCounts:
        """Write `tables` and return the row counts.

        Raises:
            InvalidInput: An attribute type or the entity dimension conflicts with the catalog. No row is written.
        """
        store = self._store
        catalog = self._catalog
        item_records = build_item_records(catalog, tables)
        if dimension := validate_entity_dimension(catalog, tables):
            catalogs.set_entity_dimension(store, catalog.name, dimension)
        load_id = _compute_fingerprint(tables)
        loads.begin_load(store, catalog.name, load_id, self._kind, self._arguments)

        items.prepare_catalog(
            store, catalog, item_records, as_papers=tables.items_are_papers, as_news=tables.items_are_articles
        )
        self._delete_stale_data(tables)
        if item_records:
            self._write_items(item_records)
        if tables.citation_chunks is not None:
            self._write_citations(tables.citation_chunks)
        annotated_item_ids = [record["id"] for record in item_records] if tables.items_are_articles else []
        self._write_knowledge_graph(tables, annotated_item_ids)
        if tables.impressions is not None:
            self._write_impressions(tables.impressions)
        if tables.events is not None:
            self._write_events(tables.events)
        if tables.items_are_articles or catalog.transitions_enabled:
            self._report_progress("transitions", 0)
            transitions.count_all_pending(store, catalog.name)
        loads.end_load(store, catalog.name, load_id)
        return self._counts

    def _delete_stale_data(self, tables: ParsedTables) -> None:
        """Hook that runs before the first write. A load from files deletes nothing."""

    def _write_batch[T](
        self, transaction: CatalogTransaction, stage: str, write: BatchWriter[T], batch: Any
    ) -> T:
        """Hook around the write of each batch."""
        return write(transaction, batch)

    def _report_progress(self, stage: str, fraction: float) -> None:
        """Report progress and update the heartbeat that distinguishes a running load from an interrupted one."""
        loads.renew_load(self._store, self._catalog.name, self._arguments)
        self._progress_callback(stage, fraction)

    def _write_batches[T](
        self, stage: str, batches: Iterable[Sequence[Any]], row_count: int, write: BatchWriter[T]
    ) -> list[T]:
        """Write each batch in its own transaction and return the results of `write`."""
        results = []
        written_count = 0
        for batch in batches:
            self._report_progress(stage, written_count / row_count)
            write_batch = partial(self._write_batch, stage=stage, write=write, batch=batch)
            results.append(
                self._store.run_locked_transaction(self._catalog.name, write_batch, reserve=len(batch))
            )
            written_count += len(batch)
        return results

    def _write_rows[T](
        self, stage: str, rows: Sequence[Any], write: BatchWriter[T], batch_size: int = BATCH_SIZE
    ) -> list[T]:
        return self._write_batches(stage, split_batches(rows, batch_size), len(rows), write)

    def _write_items(self, records: list[items.Item]) -> None:
        if self._catalog.has_papers and not self._catalog.has_item_records:
            papers.demote_unlisted_papers(self._store, self._catalog.name)
        id_batches = self._write_rows(
            "items", records, partial(items.write_items, mode="load"), _ITEM_BATCH_SIZE
        )
        item_count = len(set[str]().union(*id_batches))
        self._counts["items"] = item_count
        self._counts["records of the same items"] = len(records) - item_count

    def _write_citations(self, chunks: FrameSpool) -> None:
        # Each batch reads and updates its citing papers, so one paper's references are kept adjacent.
        sorted_chunks = (chunk.sort("source", maintain_order=True) for chunk in chunks)
        batches = (frame.rows() for frame in _iterate_slices(sorted_chunks))
        write = papers.CitationWriter().write_citations
        created_count = sum(self._write_batches("citations", batches, chunks.row_count, write))
        self._counts["new citations"] = created_count
        self._counts["known or self citations"] = chunks.row_count - created_count

    def _write_events(self, chunks: FrameSpool) -> None:
        writer = events.EventWriter()

        def write_events(transaction: CatalogTransaction, batch: list[Event]) -> int:
            return writer.write(transaction, batch).created_count

        frames = _iterate_slices(map(select_event_columns, chunks))
        batches = prefetch_batches(list(map(Event._make, frame.iter_rows())) for frame in frames)
        created_count = sum(self._write_batches("events", batches, chunks.row_count, write_events))
        self._counts["new events"] = created_count
        self._counts["known events"] = chunks.row_count - created_count

    def _write_impressions(self, frame: pl.DataFrame) -> None:
        frame = frame.with_columns(pl.col("at").dt.epoch("us")).select(impressions.Impression._fields)
        rows = list(map(impressions.Impression._make, frame.iter_rows()))
        history_events = impressions.find_unrecorded_history(self._store, self._catalog.name, rows)
        history_results = self._write_rows("histories", history_events, events.EventWriter().write)
        results = self._write_rows("impressions", rows, impressions.write_impressions, _IMPRESSION_BATCH_SIZE)
        created_count = sum(impression_count for impression_count, _ in results)
        event_results = [*history_results, *(click_result for _, click_result in results)]
        self._counts["new impressions"] = created_count
        self._counts["known impressions"] = len(rows) - created_count
        self._counts["new events"] = sum(result.created_count for result in event_results)

    def _write_knowledge_graph(self, tables: ParsedTables, annotated_item_ids: Sequence[str]) -> None:
        """Write entities, relations, triples and mentions.

        The mentions of `annotated_item_ids` are written even if empty, so that entity linking skips those items.
        """
        if tables.entities is not None:
            entities = tables.entities.select("id", "name", "vector").rows()
            self._write_rows("entities", entities, knowledge.write_entities)
            self._counts["entities"] = len(entities)
        if tables.relations is not None:
            relations = tables.relations.select("id", "name").rows()
            self._write_rows("relations", relations, knowledge.write_relations)
            self._counts["relations"] = len(relations)
        if tables.triples is not None:
            triples = tables.triples.select("head", "relation", "tail").rows()
            self._write_rows("triples", triples, knowledge.write_triples)
            self._counts["triples"] = len(triples)
        mentions_by_item: dict[str, list[Mention]] = {item_id: [] for item_id in annotated_item_ids}
        if tables.mentions is not None:
            mentions = tables.mentions.select("item", "entity", "surfaces")
            for item_id, entity_id, surface_forms in mentions.iter_rows():
                mentions_by_item.setdefault(item_id, []).append(Mention(entity_id, surface_forms or ()))
            self._counts["mentions"] = len(mentions)
        self._write_rows("mentions", list(mentions_by_item.items()), _write_mentions)
        if self._counts.get("entities") or self._counts.get("mentions"):
            self._store.run_locked_transaction(self._catalog.name, knowledge.record_surface_form_change)


def select_event_columns(chunk: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of a parsed event chunk that must be stored, with the fields of `Event` as columns."""
    rows = chunk.filter(~pl.col("replay")).with_columns(
        pl.col("type").fill_null(DEFAULT_EVENT_TYPE),
        pl.col("at").dt.epoch("us"),
        impression=None,
        is_arrival_time=False,
    )
    return rows.select(Event._fields)


def _write_mentions(transaction: CatalogTransaction, batch: Sequence[tuple[str, list[Mention]]]) -> None:
    knowledge.write_mentions(transaction, dict(batch))


def build_item_records(catalog: catalogs.Catalog, tables: ParsedTables) -> list[items.Item]:
    """Return the items with the catalog's attribute types, and without null fields, which a load leaves unchanged.

    Raises:
        InvalidInput: An attribute conflicts with the catalog.
    """
    rows = [] if tables.items is None else tables.items.to_dicts()
    records = [{name: value for name, value in row.items() if value is not None} for row in rows]
    attributes.coerce_attributes(records, catalog.attributes, catalog.time_zone)
    return records


def validate_entity_dimension(catalog: catalogs.Catalog, tables: ParsedTables) -> int | None:
    """Return the dimension of the entity vectors in `tables`, or None if there are none.

    Raises:
        InvalidInput: The catalog's entity vectors have another dimension.
    """
    dimension = None if tables.entities is None else tables.entities["vector"].list.len().max()
    if dimension is not None and catalog.entity_dimension not in (None, dimension):
        raise InvalidInput(
            f"The entity vectors have dimension {dimension!r}, "
            f"but the catalog's have dimension {catalog.entity_dimension}."
        )
    return cast(int | None, dimension)


def _iterate_slices(chunks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    for chunk in chunks:
        yield from chunk.iter_slices(_EDGE_BATCH_SIZE)


def _compute_fingerprint(tables: ParsedTables) -> str:
    """Return an id that depends on the content of `tables`, and not on the paths of their files."""
    checksums = []
    for name, chunks in tables.get_chunks().items():
        hash_sum = sum(int(chunk.hash_rows().sum()) for chunk in chunks)
        checksums.append(f"{name}:{hash_sum % 2**64:x}")
    return " ".join(checksums)
