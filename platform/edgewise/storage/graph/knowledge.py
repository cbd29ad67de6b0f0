"""Stores and reads the knowledge graph: entities, triples, and the mentions of entities in items."""

from collections.abc import Mapping, Sequence
from typing import Any

from edgewise.data import Mention
from edgewise.storage.connection import CatalogTransaction, GraphStore
from edgewise.storage.graph import papers, transitions


def write_entities(transaction: CatalogTransaction, entities: Sequence[Sequence[Any]]) -> None:
    """Create or update entities from `(id, name, vector)` rows.

    None keeps the stored value. So does a zero vector, which has no direction and which Neo4j would reject.
    """
    rows = [
        (entity_id, name, vector if vector and any(vector) else None) for entity_id, name, vector in entities
    ]
    transaction.run("graph/knowledge/upsert_entities", entities=rows)


def write_relations(transaction: CatalogTransaction, relations: Sequence[Sequence[Any]]) -> None:
    """Create or rename relations from `(id, name)` rows. A name of None keeps the stored one."""
    transaction.run("graph/knowledge/upsert_relations", relations=relations)


def write_triples(transaction: CatalogTransaction, triples: Sequence[Sequence[str]]) -> None:
    """Store the new ones among the `(head id, relation id, tail id)` rows, and create missing entities."""
    entity_indices: dict[str, int] = {}
    rows = []
    for head_id, relation_id, tail_id in triples:
        head_index = entity_indices.setdefault(head_id, len(entity_indices))
        tail_index = entity_indices.setdefault(tail_id, len(entity_indices))
        rows.append((head_index, relation_id, tail_index))
    transaction.run("graph/knowledge/create_triples", triples=rows, entities=list(entity_indices))


def write_mentions(
    transaction: CatalogTransaction,
    mentions: Mapping[str, Sequence[Mention]],
    replace: bool = False,
    is_annotation: bool = True,
) -> None:
    """Store entity mentions, and update the entity transition counts. Missing items and entities are created.

    Args:
        transaction: The catalog's write transaction.
        mentions: The mentions by item id. They always replace those that the entity linker stored.
        replace: Whether they also replace earlier annotations.
        is_annotation: False for the output of the entity linker, which is ignored for annotated items.
    """
    if transaction.catalog_properties["papers"]:
        paper_ids = papers.ensure_papers(transaction, list(mentions))
        mentions = {paper_ids[identifier]: item_mentions for identifier, item_mentions in mentions.items()}
    rows = [
        (item_id, [(entity_id, list(surface_forms)) for entity_id, surface_forms in item_mentions])
        for item_id, item_mentions in mentions.items()
    ]
    with transitions.track_mention_changes(transaction, list(mentions)):
        ((revision,),) = transaction.run(
            "graph/knowledge/write_mentions",
            items=rows,
            replace=replace,
            is_annotation=is_annotation,
            seq=transaction.reserve_sequence_numbers(len(rows)),
            **transaction.get_new_item_parameters(),
        )
        transaction.record_revision(revision)


def record_surface_form_change(transaction: CatalogTransaction) -> None:
    """Advance `Catalog.surface_forms_revision`, so that the entity linker reloads names and surface forms."""
    revision = transaction.reserve_sequence_numbers(1)
    transaction.run("registry/catalogs/update_catalog", changes={"forms": revision})


def fetch_surface_forms(store: GraphStore, catalog_name: str) -> list[tuple[str, str, int]]:
    """Return `(text, entity id, annotation count)` for each surface form. An entity's name has a count of 0."""
    records = store.run("graph/knowledge/get_surface_forms", catalog=catalog_name)
    return [(text, entity_id, mention_count) for text, entity_id, mention_count in records]


def fetch_entity_names(
    store: GraphStore, catalog_name: str, entity_ids: Sequence[str]
) -> dict[str, str | None]:
    """Return the name of each entity by id. Unknown entities are omitted."""
    return dict(store.run("graph/knowledge/get_entity_names", catalog=catalog_name, ids=entity_ids))
