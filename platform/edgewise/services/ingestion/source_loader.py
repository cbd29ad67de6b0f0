"""A load that records which data its source owns, and deletes owned data that the source no longer returns."""

import time
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, override

import numpy as np
import polars as pl

from edgewise.readers.spool import FrameSpool
from edgewise.readers.tables import ParsedTables
from edgewise.schemas.catalog_settings import SECONDS_PER_DAY
from edgewise.services.ingestion.loader import BatchWriter, LoadCounts, TableLoader, select_event_columns
from edgewise.storage import sources
from edgewise.storage.batches import BATCH_SIZE, ProgressCallback, split_batches
from edgewise.storage.connection import CatalogTransaction, GraphStore
from edgewise.storage.graph import event_times, items, papers, transitions
from edgewise.storage.graph.event_identity import Event
from edgewise.storage.registry.catalogs import Catalog
from edgewise.storage.sources import EDGE_COLUMNS, EdgeTable

#: The columns of each table that contain item ids, which may be aliases of papers.
_ITEM_ID_COLUMNS = {
    "events": ("item",),
    "items": ("id",),
    "citations": ("source", "target"),
    "mentions": ("item",),
    "triples": (),
}


class _RowHashSet:
    """A set of rows that uses 8 bytes per row. A hash collision can only prevent a deletion."""

    def __init__(self, chunks: Iterable[pl.DataFrame]) -> None:
        hashes = [chunk.hash_rows().to_numpy() for chunk in chunks]
        # The extra element keeps the array non-empty for `take`.
        self._hashes = np.sort(np.concatenate([np.zeros(1, np.uint64), *hashes]))

    def compute_missing_mask(self, rows: pl.DataFrame) -> pl.Series:
        """Return whether each of `rows` is absent from the set."""
        hashes = rows.hash_rows().to_numpy()
        return pl.Series(self._hashes.take(self._hashes.searchsorted(hashes), mode="clip") != hashes)


class SourceLoader(TableLoader):
    """Loads the rows of the source `source_id`. With `mirror_deletions`, it also deletes its stale data."""

    def __init__(
        self,
        store: GraphStore,
        catalog: Catalog,
        kind: str,
        arguments: Sequence[str],
        report_progress: ProgressCallback,
        *,
        source_id: str,
        mirror_deletions: bool,
    ) -> None:
        super().__init__(store, catalog, kind, arguments, report_progress)
        self._source_id = source_id
        self._mirror_deletions = mirror_deletions
        # Nodes that have lost an edge and may be orphaned at the end of the load.
        self._unlinked_user_ids: set[str] = set()
        self._unlinked_item_ids: set[str] = set()

    @override
    def load_tables(self, tables: ParsedTables) -> LoadCounts:
        counts = super().load_tables(tables)
        catalog_name = self._catalog.name
        for user_ids in split_batches(list(self._unlinked_user_ids)):
            self._store.run_locked_transaction(
                catalog_name, partial(sources.delete_orphaned_users, user_ids=user_ids)
            )
        for item_ids in split_batches(list(self._unlinked_item_ids)):
            self._store.run_locked_transaction(
                catalog_name, partial(sources.delete_orphaned_items, item_ids=item_ids)
            )
        event_times.repair_newest_time(self._store, catalog_name)
        return counts

    @override
    def _write_batch[T](
        self, transaction: CatalogTransaction, stage: str, write: BatchWriter[T], batch: Any
    ) -> T:
        match stage:
            case "events":
                created_count = write(transaction, self._exclude_expired_events(batch))
                if created_count:
                    sources.assign_events(transaction, self._source_id)
                return created_count
            case "items":
                return self._write_item_batch(transaction, write, batch)
            case "citations" | "mentions" | "triples":
                return self._write_edge_batch(transaction, stage, write, batch)
            case _:
                return write(transaction, batch)

    def _exclude_expired_events(self, events: list[Event]) -> list[Event]:
        """Omit the events past `retention_days`, which each refresh would otherwise restore just before training."""
        retention_days = self._catalog.policy.retention_days
        if not retention_days:
            return events
        cutoff_us = (time.time() - retention_days * SECONDS_PER_DAY) * 1e6
        return [event for event in events if event.at is None or event.at >= cutoff_us]

    def _write_item_batch[T](
        self, transaction: CatalogTransaction, write: BatchWriter[T], records: Sequence[items.Item]
    ) -> T:
        ids_and_aliases = [name for record in records for name in (record["id"], *record.get("aliases", ()))]
        existing_ids = sources.find_items_with_records(
            transaction, _resolve_ids(transaction, ids_and_aliases)
        )
        result = write(transaction, records)
        # The write can merge papers, so the ids are resolved again.
        unowned_ids = set(_resolve_ids(transaction, existing_ids))
        written_ids = _resolve_ids(transaction, [record["id"] for record in records])
        new_ids = [item_id for item_id in written_ids if item_id not in unowned_ids]
        sources.assign_items(transaction, self._source_id, new_ids)
        return result

    def _write_edge_batch[T](
        self, transaction: CatalogTransaction, table: EdgeTable, write: BatchWriter[T], batch: Any
    ) -> T:
        rows = batch
        if table == "mentions":
            rows = [(item_id, mention.entity) for item_id, mentions in batch for mention in mentions]
        edges = sources.build_edge_frame(table, rows)
        existing_indices = sources.find_existing_edges(
            transaction, table, self._resolve_aliases(table, edges, transaction)
        )
        result = write(transaction, batch)
        new_edges = edges.filter(~pl.int_range(pl.len()).is_in(existing_indices))
        sources.assign_edges(
            transaction, self._source_id, table, self._resolve_aliases(table, new_edges, transaction)
        )
        return result

    def _resolve_aliases(
        self, table: str, rows: pl.DataFrame, transaction: CatalogTransaction | None = None
    ) -> pl.DataFrame:
        """Replace each paper alias in `rows` with the id of its node."""
        has_papers = transaction.catalog_properties["papers"] if transaction else self._catalog.has_papers
        if not has_papers:
            return rows
        for column in _ITEM_ID_COLUMNS[table]:
            id_by_alias: dict[str, str] = {}
            for aliases in split_batches(rows[column].unique().to_list()):
                id_by_alias |= papers.resolve_paper_ids(
                    transaction or self._store, self._catalog.name, aliases
                )
            rows = rows.with_columns(pl.col(column).replace(id_by_alias))
        return rows

    @override
    def _delete_stale_data(self, tables: ParsedTables) -> None:
        """Delete before writing, so that an event that changed under the same id is written again."""
        if not self._mirror_deletions:
            return
        self._report_progress("deletions", 0)
        chunks_by_table = tables.get_chunks()
        if tables.events is not None:
            self._counts["deleted events"] = self._delete_stale_events(tables.events)
        for table in EDGE_COLUMNS:
            # A paper record includes its references, even when there are none left.
            if table in chunks_by_table or (table == "citations" and tables.items_are_papers):
                self._counts[f"deleted {table}"] = self._delete_stale_edges(
                    table, chunks_by_table.get(table, [])
                )
        if tables.items is not None:
            self._counts["deleted items"] = self._delete_stale_items(tables.items)

    def _delete_stale_events(self, chunks: FrameSpool) -> int:
        store = self._store
        catalog_name = self._catalog.name
        bounds = sources.fetch_event_bounds(store, catalog_name, self._source_id)
        if not bounds:
            return 0
        current_events = _RowHashSet(
            _select_event_identity(self._resolve_aliases("events", select_event_columns(chunk)))
            for chunk in chunks
        )
        deleted_count = 0
        for owned_events in sources.iterate_owned_events(store, catalog_name, bounds):
            is_stale = current_events.compute_missing_mask(_select_event_identity(owned_events))
            for batch in owned_events.filter(is_stale).iter_slices(BATCH_SIZE):
                store.run_locked_transaction(catalog_name, partial(sources.delete_events, events=batch))
                self._unlinked_user_ids.update(batch["user"])
                self._unlinked_item_ids.update(batch["item"])
                deleted_count += len(batch)
        # A flagged event remains until its transitions are subtracted, and would be treated as a duplicate.
        transitions.count_all_pending(store, catalog_name)
        return deleted_count

    def _delete_stale_edges(self, table: EdgeTable, chunks: Iterable[pl.DataFrame]) -> int:
        current_edges = _RowHashSet(
            self._resolve_aliases(table, chunk.select(EDGE_COLUMNS[table])) for chunk in chunks
        )
        deleted_count = 0
        for owned_edges in sources.iterate_owned_edges(
            self._store, self._catalog.name, self._source_id, table
        ):
            stale_edges = owned_edges.filter(current_edges.compute_missing_mask(owned_edges))
            for batch in stale_edges.iter_slices(BATCH_SIZE):
                delete_batch = partial(sources.delete_edges, table=table, edges=batch)
                self._store.run_locked_transaction(self._catalog.name, delete_batch, reserve=len(batch))
                for column in _ITEM_ID_COLUMNS[table]:
                    self._unlinked_item_ids.update(batch[column])
                deleted_count += len(batch)
        return deleted_count

    def _delete_stale_items(self, current_items: pl.DataFrame) -> int:
        """Delete stale items. One with events or citations from elsewhere becomes a placeholder."""
        ids_and_aliases = current_items.select("id")
        if "aliases" in current_items and self._catalog.has_papers:
            aliases = current_items.select(id="aliases").explode("id").drop_nulls()
            ids_and_aliases = pl.concat([ids_and_aliases, aliases])
        current_ids = set(self._resolve_aliases("items", ids_and_aliases)["id"])
        owned_ids = sources.list_owned_items(self._store, self._catalog.name, self._source_id)
        stale_ids = [item_id for item_id in owned_ids if item_id not in current_ids]
        for batch in split_batches(stale_ids, BATCH_SIZE // 4):
            delete_batch = partial(sources.delete_items, item_ids=batch)
            self._store.run_locked_transaction(self._catalog.name, delete_batch, reserve=len(batch))
        if stale_ids:
            items.purge_deleted_nodes(self._store, self._catalog.name)
        return len(stale_ids)


def _resolve_ids(transaction: CatalogTransaction, ids_or_aliases: Sequence[str]) -> list[str]:
    id_by_alias = papers.resolve_paper_ids_in_transaction(transaction, ids_or_aliases)
    return [id_by_alias.get(name, name) for name in ids_or_aliases]


def _select_event_identity(events: pl.DataFrame) -> pl.DataFrame:
    # A write updates the weight of an existing event only if the event has no id.
    weight = pl.when(pl.col("id").is_not_null()).then("weight")
    return events.select("user", "item", "type", "at", "repeat", "id", weight)
