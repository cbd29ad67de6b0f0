"""Writes vectors and recommendations to the nodes of an external graph. It creates and deletes no nodes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl
from neo4j import ManagedTransaction, Session

from edgewise.errors import Conflict, InvalidInput
from edgewise.storage.batches import BATCH_SIZE, split_batches
from edgewise.storage.connection import load_query
from edgewise.storage.external.connection import quote_identifier

#: The element id and key value of external nodes, by the Edgewise id that a load derives from the key value.
type _NodeIndex = dict[str, list[tuple[str, Any]]]


class WriteBackResult(NamedTuple):
    """The outcome of a write to an external graph.

    Attributes:
        written: The number of vectors or relationships written.
        unmatched: For each `Label.key`, the ids that match no node.
    """

    written: int
    unmatched: dict[str, list[str]]


@dataclass(frozen=True)
class NodeSelector:
    """Selects the external nodes with `label`, which the property `key` identifies."""

    label: str
    key: str

    def __str__(self) -> str:
        return f"{self.label}.{self.key}"


def _fetch_node_index(session: Session, selector: NodeSelector) -> _NodeIndex:
    """Scan all selected nodes. A scan needs no index, and matches the number 7 to the id `7` but not to `007`."""
    node_index: _NodeIndex = {}
    for element_id, key in session.run(_build_query("get_node_keys", label=selector.label, key=selector.key)):
        node_id = str(key).removesuffix(".0") if isinstance(key, float) else str(key)
        node_index.setdefault(node_id, []).append((element_id, key))
    return node_index


def _find_unmatched_ids(selector: NodeSelector, ids: Iterable[str], node_index: _NodeIndex) -> list[str]:
    """Return the ids without a node. Raise if none matches, so that a mistyped selector erases no results."""
    distinct_ids = list(dict.fromkeys(ids))
    unmatched_ids = [node_id for node_id in distinct_ids if node_id not in node_index]
    if len(unmatched_ids) == len(distinct_ids):
        example = f", such as {distinct_ids[0]!r}" if distinct_ids else ""
        raise InvalidInput(
            f"No node matches by {selector} any of {len(distinct_ids):,} ids{example}. Nothing was written."
        )
    return unmatched_ids


def _build_query(query_name: str, /, **identifiers: str) -> str:
    quoted_identifiers = {placeholder: quote_identifier(name) for placeholder, name in identifiers.items()}
    return load_query(f"external/{query_name}").format(**quoted_identifiers)


def _write_batches(
    session: Session, query: str, rows: Sequence[Any], batch_size: int, **parameters: Any
) -> int:
    """Run `query` in one transaction for each batch of `$rows`, and return the sum of its `count` column."""

    def write_batch(transaction: ManagedTransaction, batch: Sequence[Any]) -> int:
        return transaction.run(query, rows=batch, **parameters).single(strict=True)["count"]

    return sum(session.execute_write(write_batch, batch) for batch in split_batches(rows, batch_size))


def write_external_vectors(
    session: Session, selector: NodeSelector, vector_property: str, table: pl.DataFrame
) -> WriteBackResult:
    """Set `vector_property` on the nodes in `table`, and remove it from the other nodes with the label.

    Args:
        session: A write session on the external server.
        selector: The target nodes.
        vector_property: The property to write.
        table: The columns `id` and `vector`.

    Raises:
        Conflict: `vector_property` is the key, or already stores other values than vectors.
        InvalidInput: No id matches a node.
    """
    identifiers = {"label": selector.label, "key": selector.key, "property": vector_property}
    nodes_with_property = session.run(_build_query("find_nodes_with_property", **identifiers)).values()
    if vector_property == selector.key or not all(is_vector for _, is_vector in nodes_with_property):
        raise Conflict(
            f"{selector.label}.{vector_property} stores values that are not vectors. Choose another property."
        )
    node_index = _fetch_node_index(session, selector)
    unmatched_ids = _find_unmatched_ids(selector, table["id"], node_index)
    written_count = 0
    for chunk in table.iter_slices(BATCH_SIZE // 4):
        rows = [
            (*node, vector) for node_id, vector in chunk.iter_rows() for node in node_index.get(node_id, ())
        ]
        written_count += _write_batches(session, _build_query("set_vectors", **identifiers), rows, BATCH_SIZE)
    written_nodes = {element_id for node_id in table["id"] for element_id, _ in node_index.get(node_id, ())}
    stale_nodes = [element_id for element_id, _ in nodes_with_property if element_id not in written_nodes]
    _write_batches(session, _build_query("remove_vectors", **identifiers), stale_nodes, BATCH_SIZE)
    return WriteBackResult(written_count, {str(selector): unmatched_ids})


def write_external_links(
    session: Session,
    source_selector: NodeSelector,
    item_selector: NodeSelector,
    relationship_type: str,
    catalog_name: str,
    table: pl.DataFrame,
) -> WriteBackResult:
    """Write ranked lists as relationships. Each source node's list is replaced in one transaction.

    Args:
        session: A write session on the external server.
        source_selector: The users or items that the lists are for.
        item_selector: The listed items.
        relationship_type: The type of the relationships.
        catalog_name: Stored on each relationship. Only those from this catalog are replaced.
        table: Four columns, in this order: the source id, `rank`, the item id and `score`.

    Raises:
        InvalidInput: No source id, or no item id, matches a node.
    """
    table = table.select(source=pl.nth(0), rank="rank", item=pl.nth(2), score="score")
    source_nodes = _fetch_node_index(session, source_selector)
    item_nodes = (
        source_nodes if item_selector == source_selector else _fetch_node_index(session, item_selector)
    )
    unmatched = {str(source_selector): _find_unmatched_ids(source_selector, table["source"], source_nodes)}
    unmatched_item_ids = _find_unmatched_ids(item_selector, table["item"], item_nodes)
    # The two selectors are equal for item-to-item lists.
    unmatched[str(item_selector)] = list(
        dict.fromkeys(unmatched.get(str(item_selector), []) + unmatched_item_ids)
    )
    links_by_source: dict[str, list[Any]] = {}
    for source_id, rank, item_id, score in table.iter_rows():
        links_by_source.setdefault(source_id, []).extend(
            (*node, rank, score) for node in item_nodes.get(item_id, ())
        )
    rows = [
        (*node, links_by_source.get(source_id, []))
        for source_id, nodes in source_nodes.items()
        for node in nodes
    ]
    query = _build_query(
        "replace_links",
        type=relationship_type,
        label=source_selector.label,
        key=source_selector.key,
        item_label=item_selector.label,
        item_key=item_selector.key,
    )
    return WriteBackResult(
        _write_batches(session, query, rows, BATCH_SIZE // 10, catalog=catalog_name), unmatched
    )
