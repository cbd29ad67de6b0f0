"""Stores sources (queries on external graphs) and which events, items and edges each one owns.

A source owns only data that did not exist before it was loaded: events by ranges of sequence numbers, items
and edges by the property `ew_source`.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Literal
from uuid import uuid4

import numpy as np
import polars as pl

from edgewise.errors import Conflict
from edgewise.storage.batches import BATCH_SIZE, split_batches
from edgewise.storage.connection import CatalogTransaction, GraphStore
from edgewise.storage.graph import event_times, transitions
from edgewise.storage.registry import catalogs
from edgewise.storage.values import to_json_value

type EdgeTable = Literal["citations", "mentions", "triples"]

#: The columns that identify an edge, in the order in which the queries take and return them.
EDGE_COLUMNS: dict[EdgeTable, tuple[str, ...]] = {
    "citations": ("source", "target"),
    "mentions": ("item", "entity"),
    "triples": ("head", "relation", "tail"),
}
_EVENT_SCHEMA = {
    "user": pl.String(),
    "item": pl.String(),
    "type": pl.String(),
    "weight": pl.Float64(),
    "at": pl.Int64(),
    "repeat": pl.Int64(),
    "id": pl.String(),
    "sequence_number": pl.Int64(),
}


@dataclass(frozen=True)
class SourceReadOptions:
    """The read options that are saved with a source. `column_mapping` has the two sides of each `--map`."""

    column_mapping: Sequence[tuple[str, str]] = ()
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal["point", "comma"] | None = None
    skip_bad_rows: bool = False

    def to_json(self) -> str:
        """Return the value of the node property `reading`. Its keys are part of the stored schema."""
        return json.dumps(
            {
                "columns": self.column_mapping,
                "date_order": self.date_order,
                "decimal": self.decimal,
                "skip": self.skip_bad_rows,
            }
        )

    @classmethod
    def from_json(cls, text: str) -> SourceReadOptions:
        """Parse the node property `reading`."""
        stored = json.loads(text)
        column_mapping = [(field, column) for field, column in stored["columns"]]
        return cls(column_mapping, stored["date_order"], stored["decimal"], stored["skip"])


@dataclass(frozen=True)
class Source:
    """A query on an external graph that a catalog is loaded from.

    Attributes:
        kind: The data kind of its rows, such as `interactions`.
        connection: The name of a configured connection. Credentials are not stored.
        name: Set only if the source is saved, which makes it refreshable.
        row_count: The number of rows in its last load.
        loaded_at: The ISO 8601 time of its last load.
    """

    kind: str
    connection: str
    query: str
    name: str | None
    read_options: SourceReadOptions
    row_count: int | None = None
    loaded_at: str | None = None


def list_saved_sources(store: GraphStore, catalog_name: str) -> list[Source]:
    """Return the sources that have a name, ordered by name."""
    return [
        Source(
            kind=record["kind"],
            connection=record["connection"],
            query=record["query"],
            name=record["name"],
            read_options=SourceReadOptions.from_json(record["read_options"]),
            row_count=record["row_count"],
            loaded_at=to_json_value(record["loaded_at"]),
        )
        for record in store.run("sources/list_saved_sources", catalog=catalog_name)
    ]


def register_source(transaction: CatalogTransaction, source: Source) -> str:
    """Find or create the node of `source` and return its id. An unsaved source never updates a node.

    Raises:
        Conflict: A source with the same name has another kind.
    """
    identity = {
        "kind": source.kind,
        "connection": source.connection,
        "query": source.query,
        "name": source.name,
    }
    matches = transaction.run("sources/find_source", **identity)
    if matches and matches[0]["kind"] != source.kind:
        raise Conflict(
            f"The source {source.name!r} has the kind {matches[0]['kind']!r}, not {source.kind!r}. "
            "Pass another name to --save."
        )
    source_id = matches[0]["id"] if matches else uuid4().hex
    if source.name or not matches:
        properties = identity | {"reading": source.read_options.to_json()}
        transaction.run("sources/upsert_source", source_id=source_id, properties=properties)
    return source_id


def remove_source_name(transaction: CatalogTransaction, source_name: str) -> None:
    """Remove a source's name, which excludes it from refreshes."""
    transaction.run("sources/remove_source_name", name=source_name)


def record_load(store: GraphStore, catalog_name: str, source_id: str, row_count: int, is_saved: bool) -> None:
    """Record a completed load. For a saved source, also delete the records of its interrupted loads."""
    store.run(
        "sources/record_load",
        catalog=catalog_name,
        source_id=source_id,
        row_count=row_count,
        is_saved=is_saved,
    )


def assign_events(transaction: CatalogTransaction, source_id: str) -> None:
    """Record the source as the owner of all sequence numbers that `transaction` has reserved."""
    end = transaction.catalog_properties["seq"] + 1
    transaction.run("sources/assign_events", source_id=source_id, start=transaction.sequence_number, end=end)


def assign_items(transaction: CatalogTransaction, source_id: str, item_ids: Sequence[str]) -> None:
    """Record the source as the owner of the items."""
    transaction.run("sources/assign_items", source_id=source_id, item_ids=item_ids)


def assign_edges(
    transaction: CatalogTransaction, source_id: str, table: EdgeTable, edges: pl.DataFrame
) -> None:
    """Record the source as the owner of `edges`."""
    transaction.run(f"sources/mark_{table}", edges=edges.rows(), source_id=source_id)


def find_existing_edges(transaction: CatalogTransaction, table: EdgeTable, edges: pl.DataFrame) -> list[int]:
    """Return the row indices of the `edges` that are stored."""
    return transaction.run(f"sources/mark_{table}", edges=edges.rows(), source_id=None)[0]["edge_indices"]


def find_items_with_records(transaction: CatalogTransaction, item_ids: Sequence[str]) -> list[str]:
    """Return the `item_ids` that have an item record, as opposed to being only referenced by edges."""
    return transaction.run("sources/find_items_with_records", item_ids=item_ids)[0]["item_ids"]


def build_edge_frame(table: EdgeTable, rows: Sequence[Sequence[str]]) -> pl.DataFrame:
    """Return `rows` as a frame with the `EDGE_COLUMNS` of `table`."""
    return pl.DataFrame(rows, dict.fromkeys(EDGE_COLUMNS[table], pl.String), orient="row")


def fetch_event_bounds(store: GraphStore, catalog_name: str, source_id: str) -> list[int]:
    """Return the source's ranges of sequence numbers: inclusive starts alternating with exclusive ends."""
    return store.run("sources/get_event_bounds", catalog=catalog_name, source_id=source_id)[0]["bounds"]


def iterate_owned_events(store: GraphStore, catalog_name: str, bounds: list[int]) -> Iterator[pl.DataFrame]:
    """Yield the events within the non-empty `bounds`, in batches of users. `at` is in microseconds."""
    all_user_ids = store.run("graph/datasets/list_users", catalog=catalog_name)[0][0]
    for user_ids in split_batches(all_user_ids, BATCH_SIZE // 4):
        records = store.run(
            "sources/get_events", catalog=catalog_name, user_ids=user_ids, min_sequence_number=bounds[0]
        )
        events = pl.DataFrame(records[0]["events"], _EVENT_SCHEMA, orient="row")
        # A number is inside a range if an odd number of bounds are at or below it.
        bound_counts = np.searchsorted(bounds, events["sequence_number"].to_numpy(), side="right")
        yield events.filter(bound_counts % 2 == 1)


def iterate_owned_edges(
    store: GraphStore, catalog_name: str, source_id: str, table: EdgeTable
) -> Iterator[pl.DataFrame]:
    """Yield the edges that the source owns, in batches of start nodes."""
    list_query = "graph/datasets/list_entities" if table == "triples" else "graph/datasets/list_items"
    for start_ids in split_batches(store.run(list_query, catalog=catalog_name)[0][0]):
        records = store.run(
            f"sources/get_{table}", catalog=catalog_name, source_id=source_id, start_ids=start_ids
        )
        yield build_edge_frame(table, records[0]["edges"])


def list_owned_items(store: GraphStore, catalog_name: str, source_id: str) -> list[str]:
    """Return the ids of the items that the source owns."""
    return store.run("sources/list_items", catalog=catalog_name, source_id=source_id)[0]["item_ids"]


def delete_events(transaction: CatalogTransaction, events: pl.DataFrame) -> None:
    """Delete rows of `iterate_owned_events`. With transition counting, the next count deletes them."""
    event_times.invalidate_newest_time_if_deleted(transaction, events["at"].drop_nulls().to_list())
    users = events.group_by("user").agg("sequence_number").rows()
    should_count_transitions = catalogs.should_count_transitions(transaction.catalog_properties)
    transaction.run("sources/delete_events", users=users, should_count_transitions=should_count_transitions)
    if should_count_transitions:
        transaction.run("graph/transitions/mark_pending_users", ids=[user_id for user_id, _ in users])


def delete_edges(transaction: CatalogTransaction, table: EdgeTable, edges: pl.DataFrame) -> None:
    """Delete `edges`. The transaction must have reserved one sequence number per edge."""
    mention_tracking = (
        transitions.track_mention_changes(transaction, edges["item"].unique().to_list())
        if table == "mentions"
        else nullcontext()
    )
    with mention_tracking:
        records = transaction.run(
            f"sources/delete_{table}", edges=edges.rows(), first_revision=transaction.sequence_number
        )
        transaction.record_revision(records[0]["revision"])


def delete_items(transaction: CatalogTransaction, item_ids: Sequence[str]) -> None:
    """Delete items, except that those with events or citations become placeholders.

    The transaction must have reserved one sequence number per item.
    """
    ((demoted_ids, revision),) = transaction.run(
        "sources/demote_items", item_ids=item_ids, first_revision=transaction.sequence_number
    )
    transaction.record_revision(revision)
    for item_id in set(item_ids) - set(demoted_ids):
        transaction.run("graph/items/delete_item", id=item_id, label=transaction.catalog_properties["label"])


def delete_orphaned_users(transaction: CatalogTransaction, user_ids: Sequence[str]) -> None:
    """Delete the `user_ids` that have no edges."""
    transaction.run("sources/delete_orphaned_nodes", user_ids=user_ids, item_ids=[])


def delete_orphaned_items(transaction: CatalogTransaction, item_ids: Sequence[str]) -> None:
    """Delete the `item_ids` that have neither an item record nor edges."""
    ids_without_records = set(item_ids).difference(find_items_with_records(transaction, item_ids))
    transaction.run("sources/delete_orphaned_nodes", user_ids=[], item_ids=list(ids_without_records))
