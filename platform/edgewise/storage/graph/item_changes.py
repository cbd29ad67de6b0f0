"""Reads the items that changed after a version was trained, and stores their new vectors and entity links."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from edgewise.data import Document, ItemUpdate, Mention, Vocabulary
from edgewise.scoring.keyphrases import Keyphrase
from edgewise.storage.connection import CatalogTransaction, GraphStore
from edgewise.storage.graph import keyphrases, knowledge
from edgewise.storage.graph.datasets import fetch_documents
from edgewise.storage.registry.model_version import ModelVersion
from edgewise.storage.registry.promotion import EMPTY_NODE_ID_LISTS
from edgewise.storage.registry.versions import set_vectors


class ChangedItem(NamedTuple):
    """An item at its latest revision. `links` has the ids of up to 1,000 items that it cites or is cited by."""

    id: str
    revision: int
    has_item_record: bool
    document: Document
    links: list[str]


def list_stale_catalogs(store: GraphStore) -> list[str]:
    """Return the catalogs whose entity links, transitions, event types or live versions need a refresh."""
    return [record["name"] for record in store.run("graph/item_changes/list_stale_catalogs")]


def fetch_changed_items(
    store: GraphStore, catalog_name: str, after: int, limit: int, unannotated: bool = False
) -> list[ChangedItem]:
    """Return up to `limit` items with a revision above `after`, in revision order.

    With `unannotated`, items whose entity mentions were supplied by the user are omitted.
    """
    records = store.run(
        "graph/item_changes/get_changed_items",
        catalog=catalog_name,
        after=after,
        limit=limit,
        unannotated=unannotated,
    )
    documents = fetch_documents(store, catalog_name, Vocabulary([record["id"] for record in records]))
    return [
        ChangedItem(item_id, revision, not is_placeholder, document, linked_ids)
        for (item_id, revision, is_placeholder, linked_ids), document in zip(records, documents, strict=True)
    ]


def write_entity_links(
    transaction: CatalogTransaction, revision: int, mentions: Mapping[str, Sequence[Mention]]
) -> None:
    """Store the entity linker's `mentions`, by item id, for the item changes up to `revision`.

    Nothing is stored if another worker has already reached `revision`.
    """
    if transaction.catalog_properties["linked"] >= revision:
        return
    deleted_ids = {
        record["id"] for record in transaction.run("graph/items/find_missing_items", ids=list(mentions))
    }
    current_mentions = {item_id: mentions[item_id] for item_id in mentions if item_id not in deleted_ids}
    knowledge.write_mentions(transaction, current_mentions, is_annotation=False)
    transaction.run("registry/catalogs/update_catalog", changes={"linked": revision})


def write_item_updates(
    transaction: CatalogTransaction,
    version: ModelVersion,
    revision: int,
    changes: Sequence[ItemUpdate],
    phrases: Sequence[Sequence[Keyphrase]] | None,
) -> None:
    """Store a version's vectors for the item changes up to `revision`.

    Nothing is stored if the version is no longer live, or another worker has already reached `revision`.

    Args:
        transaction: The catalog's write transaction.
        version: The version that computed the vectors.
        revision: The version's new `refreshed_revision`.
        changes: The changed items. An item without a vector loses its stored one.
        phrases: The keyphrases of each changed item, or None if the model does not extract any.
    """
    vector_property = version.vector_property
    if not transaction.run(
        "registry/versions/mark_refreshed", name=version.name, property=vector_property, revision=revision
    ):
        return
    vectors = {item_id: list(map(float, vector)) for item_id, _, vector, _ in changes if vector is not None}
    set_vectors(transaction, "items", vector_property, list(vectors), list(vectors.values()))
    ids_without_vector = [change.id for change in changes if change.id not in vectors]
    node_ids = EMPTY_NODE_ID_LISTS | {"items": ids_without_vector}
    transaction.run("registry/versions/remove_vectors", property=vector_property, **node_ids)
    if phrases is not None:
        keyphrases.write_keyphrases(transaction, [change.id for change in changes], phrases)
