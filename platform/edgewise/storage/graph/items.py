"""Creates, updates and deletes items."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal

from edgewise.data import Mention
from edgewise.data.paper_identifiers import normalize_paper_id
from edgewise.errors import NotFound
from edgewise.schemas.limits import ITEM_FIELDS
from edgewise.storage.batches import run_until_exhausted
from edgewise.storage.connection import CatalogTransaction, GraphStore
from edgewise.storage.graph import attributes, knowledge, news, papers, transitions
from edgewise.storage.graph.papers import Item as Item
from edgewise.storage.registry import catalogs, jobs
from edgewise.storage.registry.catalogs import Catalog
from edgewise.text.languages import detect_language, fold_text

#: "load" keeps the stored fields that an item omits, "replace" removes them, and "patch" also requires the item
#: to exist.
type WriteMode = Literal["load", "replace", "patch"]

_FULL_TEXT_FIELDS = ("title", "text", "authors", "keywords")
_LANGUAGE_SAMPLE_SIZE = 200
_WORD_PATTERN = re.compile(r"[\w\u0300-\u036f]+")
#: Search treats a word such as O'Néill as one term.
_APOSTROPHE_WORD_PATTERN = re.compile(r"\b[\w\u0300-\u036f]{1,40}['\u2019][\w\u0300-\u036f]+")


def prepare_catalog(
    store: GraphStore, catalog: Catalog, items: Sequence[Item], as_papers: bool, as_news: bool
) -> Catalog:
    """Configure a catalog before `items` are written, and return its new state.

    Args:
        store: The database.
        catalog: The catalog.
        items: The items from which the language is detected, if the catalog has none.
        as_papers: Whether to convert the catalog to one of papers.
        as_news: Whether to apply the news preset.
    """
    if as_papers and not catalog.has_papers:
        papers.convert_to_paper_catalog(store, catalog.name)
    if as_news and not catalog.is_news:
        news.apply_news_preset(store, catalog.name)
    language = None
    if catalog.language is None:
        sample = items[:: max(1, len(items) // _LANGUAGE_SAMPLE_SIZE)]
        language = detect_language([f"{item.get('title') or ''} {item.get('text') or ''}" for item in sample])
    return catalogs.ensure_catalog(store, catalog.name, language)


def write_items(transaction: CatalogTransaction, items: Sequence[Item], mode: WriteMode) -> list[str]:
    """Store `items`, and return their distinct ids. Items with the same id are merged in order.

    Raises:
        InvalidInput: An attribute is invalid.
        NotFound: `mode` is "patch" and an item does not exist.
    """
    properties = transaction.catalog_properties
    stored_types = json.loads(properties["attributes"])
    attribute_types = attributes.coerce_attributes(items, stored_types, properties["time_zone"])
    if mode == "patch":
        _require_existing_items(transaction, items)
    if properties["papers"]:
        items = papers.merge_duplicate_papers(transaction, [_add_doi_alias(item) for item in items])
    # Only an explicit value unhides an item.
    cleared_fields = dict.fromkeys({*ITEM_FIELDS, *attribute_types} - {"hidden"}) if mode == "replace" else {}
    items_by_id: dict[str, Item] = {}
    for item in items:
        items_by_id.setdefault(item["id"], dict(cleared_fields)).update(item)
    rows = [
        {"id": item_id, "fields": item | _build_folded_fields(item)} for item_id, item in items_by_id.items()
    ]
    ((revision,),) = transaction.run(
        "graph/items/upsert_items",
        items=rows,
        seq=transaction.reserve_sequence_numbers(len(rows)),
        **transaction.get_new_item_parameters(),
    )
    transaction.record_revision(revision)
    has_item_records = properties["listed"] or (mode != "patch" and bool(rows))
    if attribute_types != stored_types or has_item_records != properties["listed"]:
        changes = {"attributes": json.dumps(attribute_types), "listed": has_item_records}
        ((transaction.catalog_properties,),) = transaction.run(
            "registry/catalogs/update_catalog", changes=changes
        )
    return list(items_by_id)


def upsert_items(
    store: GraphStore,
    catalog: Catalog,
    items: Sequence[Item],
    mode: WriteMode,
    references: Sequence[tuple[str, Sequence[str]]],
    entities: Mapping[str, Sequence[tuple[str | None, Mention]]],
) -> list[str]:
    """Store items with their citations and entity mentions, in one transaction.

    Args:
        store: The database.
        catalog: The catalog. It becomes a catalog of papers if there are `references`.
        items: The items, as for `write_items`.
        mode: How stored items are updated.
        references: Pairs of an item id and the ids that the item cites.
        entities: By item id, pairs of an entity name and a mention. They replace the item's stored mentions.

    Returns:
        The distinct ids of the written items.
    """
    if references and not catalog.has_papers:
        # The conversion to a catalog of papers is irreversible, so an invalid request must fail before it.
        attributes.coerce_attributes(items, catalog.attributes, catalog.time_zone)
        if mode == "patch":
            store.run_locked_transaction(catalog.name, partial(_require_existing_items, items=items))
    prepare_catalog(store, catalog, items, as_papers=bool(references), as_news=False)
    citations = [(item_id, cited_id) for item_id, cited_ids in references for cited_id in cited_ids]

    def write_items_and_edges(transaction: CatalogTransaction) -> list[str]:
        item_ids = write_items(transaction, items, mode)
        if citations:
            papers.CitationWriter().write_citations(transaction, citations)
        if entities:
            _replace_mentions(transaction, entities)
        return item_ids

    return store.run_locked_transaction(catalog.name, write_items_and_edges)


def _replace_mentions(
    transaction: CatalogTransaction, entities: Mapping[str, Sequence[tuple[str | None, Mention]]]
) -> None:
    entity_rows = [(mention.entity, name, None) for pairs in entities.values() for name, mention in pairs]
    knowledge.write_entities(transaction, entity_rows)
    mentions = {item_id: [mention for _, mention in pairs] for item_id, pairs in entities.items()}
    knowledge.write_mentions(transaction, mentions, replace=True)
    knowledge.record_surface_form_change(transaction)


def _require_existing_items(transaction: CatalogTransaction, items: Sequence[Item]) -> None:
    item_ids = [item["id"] for item in items]
    resolved_ids = papers.resolve_paper_ids_in_transaction(transaction, item_ids)
    unresolved_ids = [item_id for item_id in item_ids if item_id not in resolved_ids]
    if missing := transaction.run("graph/items/find_missing_items", ids=unresolved_ids):
        raise NotFound(f"There is no item {missing[0]['id']!r}, so nothing was changed. PUT creates items.")


def _add_doi_alias(item: Item) -> Item:
    """Return a copy of `item` with its `doi` as an alias, or `item` itself if it has no valid DOI."""
    if not isinstance(item.get("doi"), str):
        return item
    doi = normalize_paper_id(item["doi"])
    if not (doi.startswith("10.") and "/" in doi):
        return item
    return item | {"aliases": [*(item.get("aliases") or []), doi]}


def _build_folded_fields(item: Item) -> dict[str, str | None]:
    """Return the item's accented words without their accents, which Neo4j's language analyzers would keep."""
    folded_fields = {}
    for name in item.keys() & _FULL_TEXT_FIELDS:
        value = item[name] or ""
        text = " ".join(value) if isinstance(value, list) else str(value)
        words = [] if text.isascii() else _WORD_PATTERN.findall(text) + _APOSTROPHE_WORD_PATTERN.findall(text)
        folded_words = [folded for word in words if (folded := fold_text(word)) != word.lower()]
        folded_fields[f"ew_{name}"] = " ".join(folded_words) or None
    return folded_fields


def delete_item(store: GraphStore, catalog: Catalog, item_id: str) -> jobs.Job:
    """Exclude an item from all responses at once, and return the queued job that deletes its node and edges.

    Raises:
        NotFound: The item does not exist.
    """

    def mark_deleted(transaction: CatalogTransaction) -> jobs.Job:
        if not transaction.run("graph/items/delete_item", id=item_id, label=catalog.label):
            raise build_item_not_found_error(catalog.name, item_id)
        return jobs.create_job(transaction, "purge")

    return store.run_locked_transaction(catalog.name, mark_deleted)


def purge_deleted_nodes(store: GraphStore, catalog_name: str) -> None:
    """Delete the nodes and edges of the items and users that are marked as deleted."""
    # A node that is marked after this read has its own purge job, which recounts its users' transitions first.
    element_ids = store.run("graph/items/list_deleted_nodes", catalog=catalog_name)[0]["nodes"]
    if catalogs.get_catalog(store, catalog_name).transition_state in catalogs.COUNTING_STATES:
        transitions.recount_users_of_deleted_items(store, catalog_name)
    run_until_exhausted(store, catalog_name, "graph/items/purge_edges", nodes=element_ids)
    store.run_locked_transaction(
        catalog_name, lambda transaction: transaction.run("graph/items/purge_nodes", nodes=element_ids)
    )


def build_item_not_found_error(catalog_name: str, item_id: str) -> NotFound:
    """Return the error for an unknown item id."""
    return NotFound(f"The catalog {catalog_name!r} has no item {item_id!r}.")
