"""Writes vectors, recommendations or similar items onto the nodes of an external graph."""

from dataclasses import dataclass
from typing import Literal

from edgewise.config.settings import Settings
from edgewise.errors import InvalidInput
from edgewise.services.vector_export import fetch_model_vectors
from edgewise.serving.batch import find_similar_for_all_items, recommend_for_all_users
from edgewise.serving.context import ServingContext
from edgewise.storage.connection import GraphStore
from edgewise.storage.external.connection import open_external_session
from edgewise.storage.external.write_back import (
    NodeSelector,
    WriteBackResult,
    write_external_links,
    write_external_vectors,
)
from edgewise.storage.registry.versions import NodeKind


@dataclass(frozen=True, kw_only=True)
class WriteBackRequest:
    """What to write, and where.

    Attributes:
        connection: The name of the external graph's connection.
        label: The label of the nodes that get a vector or outgoing relationships.
        key: Their property that contains the id.
        item_label: The label of the relationships' end nodes. Required for recommendations; else `label`.
        item_key: Their id property. Defaults to `key`.
        vector_property: The property to store vectors in.
        node_kind: Whose vectors to write.
        relationship_type: Defaults to `RECOMMENDED` or `SIMILAR_TO`.
        k: The number of relationships per node.
    """

    catalog_name: str
    content: Literal["vectors", "recommendations", "similar"]
    connection: str
    label: str
    key: str
    item_label: str | None
    item_key: str | None
    vector_property: str
    node_kind: NodeKind
    relationship_type: str | None
    model_name: str | None
    k: int


def write_back(store: GraphStore, settings: Settings, request: WriteBackRequest) -> WriteBackResult:
    """Replace what the previous write-back stored in the external graph. No node is created or deleted."""
    if request.content == "recommendations" and request.item_label is None:
        raise InvalidInput("Writing recommendations requires --item-label, the label of the item nodes.")
    catalog_name = request.catalog_name
    start_nodes = NodeSelector(request.label, request.key)
    end_nodes = NodeSelector(request.item_label or request.label, request.item_key or request.key)
    with open_external_session(settings, request.connection, writes=True) as session:
        if request.content == "vectors":
            vectors = fetch_model_vectors(store, catalog_name, request.model_name, request.node_kind)
            return write_external_vectors(session, start_nodes, request.vector_property, vectors.table)
        context = ServingContext(store)
        if request.content == "similar":
            table = find_similar_for_all_items(
                context, catalog_name, request.k, request.model_name, exclude_linked=False
            )
            relationship_type = request.relationship_type or "SIMILAR_TO"
        else:
            table = recommend_for_all_users(context, catalog_name, request.k, request.model_name)
            relationship_type = request.relationship_type or "RECOMMENDED"
        return write_external_links(session, start_nodes, end_nodes, relationship_type, catalog_name, table)
