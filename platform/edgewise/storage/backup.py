"""Queries that read a catalog's raw nodes and edges for a backup, and create them in a restore."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypedDict

from edgewise.storage.batches import BATCH_SIZE, split_batches
from edgewise.storage.connection import CatalogTransaction, GraphStore

type Properties = dict[str, Any]


class NodeRecord(NamedTuple):
    """A node. `key` identifies it within one backup."""

    key: str
    labels: list[str]
    properties: Properties


class EdgeRecord(NamedTuple):
    """A relationship between two `NodeRecord` keys."""

    source_key: str
    relationship_type: str
    target_key: str
    properties: Properties


class RegistrySnapshot(NamedTuple):
    """A catalog node's properties and its version, model and load nodes, read in one transaction."""

    catalog_properties: Properties
    nodes: list[NodeRecord]


class NewNode(NamedTuple):
    """A node to create. `vectors` has (property name, vector) pairs, which are stored as float32."""

    labels: list[str]
    properties: Properties
    vectors: list[tuple[str, list[float]]]


class RestoredKey(TypedDict):
    """An API key that a restore has activated."""

    id: str
    name: str
    scopes: list[str]
    catalogs: list[str] | None


def fetch_current_time(store: GraphStore) -> datetime:
    """Return the time of the database server's clock."""
    return store.run("backup/get_current_time")[0]["now"].to_native()


def fetch_api_keys(store: GraphStore) -> list[Properties]:
    """Return the stored properties of all API keys except the owner's."""
    return store.run("backup/get_api_keys")[0]["keys"]


def fetch_registry_snapshot(transaction: CatalogTransaction) -> RegistrySnapshot:
    """Return the catalog's properties and registry nodes."""
    rows = transaction.run("backup/get_registry_nodes")[0]["nodes"]
    return RegistrySnapshot(transaction.catalog_properties, [NodeRecord(*row) for row in rows])


def fetch_data_page(
    store: GraphStore, catalog_name: str, element_ids: Sequence[str], max_sequence_number: int
) -> tuple[list[NodeRecord], list[EdgeRecord]]:
    """Return the data nodes among `element_ids` and their outgoing edges.

    Events and impressions after `max_sequence_number` are excluded.
    """
    records = store.run(
        "backup/get_data_nodes",
        catalog=catalog_name,
        element_ids=element_ids,
        max_sequence_number=max_sequence_number,
    )
    nodes = [NodeRecord(key, labels, properties) for key, labels, properties, _ in records]
    edges = [EdgeRecord(key, *edge) for key, _, _, outgoing_edges in records for edge in outgoing_edges]
    return nodes, edges


def get_element_id(node_key: str) -> str:
    """Return the element id in the key of a `NodeRecord`."""
    return node_key.partition(" ")[0]


def fetch_weight_chunks(store: GraphStore, vector_property: str) -> list[bytes]:
    """Return the chunks of a version's weights, in order."""
    return [chunk for (chunk,) in store.run("registry/versions/get_weights", property=vector_property)]


def write_weight_chunk(store: GraphStore, vector_property: str, chunk_index: int, chunk: bytes) -> None:
    """Store one chunk of a version's weights."""
    store.run("registry/versions/write_weights", property=vector_property, part=chunk_index, bytes=chunk)


def reserve_name(store: GraphStore, catalog_name: str) -> None:
    """Create an unready catalog, which is invisible to requests and prevents other use of its name."""
    store.run("backup/reserve_name", catalog=catalog_name)


def create_nodes(store: GraphStore, nodes: Sequence[NewNode]) -> list[str]:
    """Create `nodes` and return their element ids in the same order."""
    return store.run("backup/create_nodes", nodes=[list(node) for node in nodes])[0]["element_ids"]


def create_edges(
    store: GraphStore, relationship_type: str, edges: Sequence[tuple[str, str, Properties]]
) -> None:
    """Create relationships from (source element id, target element id, properties) tuples."""
    for batch in split_batches(edges, 5 * BATCH_SIZE):
        store.run("backup/create_edges", type=relationship_type, edges=batch)


def activate_catalog(store: GraphStore, catalog_name: str, properties: Properties) -> bool:
    """Make a reserved catalog visible. Return False if it was dropped after `reserve_name`."""
    return bool(store.run("backup/activate_catalog", catalog=catalog_name, properties=properties))


def restore_api_keys(store: GraphStore, keys: Sequence[Properties]) -> list[RestoredKey]:
    """Create the missing `keys`, keep revocations from both sides, and return the keys that became valid."""
    return [record["key"] for record in store.run("backup/restore_keys", keys=keys)]
