"""Resolves the several identifiers of a paper to one item, merges duplicate papers, and stores citations.

An identifier other than the item id is stored as `(:Alias)-[:NAMES]->(:Item)`, in the form of `get_paper_key`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

from neo4j import Record

from edgewise.data.paper_identifiers import get_paper_key
from edgewise.storage.batches import WriteCacheGuard, run_until_exhausted, split_batches
from edgewise.storage.connection import CatalogTransaction, GraphStore, QueryRunner

#: The fields and attributes of an item, including its `id`. A value of None removes the stored value.
type Item = dict[str, Any]


def resolve_paper_ids(runner: QueryRunner, catalog_name: str, identifiers: Iterable[str]) -> dict[str, str]:
    """Return the item id for each identifier that is the id or an alias of a stored paper."""
    normalized = {identifier: get_paper_key(identifier) for identifier in identifiers}
    records = runner.run(
        "graph/papers/resolve_paper_ids",
        catalog=catalog_name,
        identifiers=list({*normalized, *normalized.values()}),
    )
    matches = {record["identifier"]: record["id"] for record in records}
    return {
        identifier: item_id
        for identifier, normalized_id in normalized.items()
        if (item_id := matches.get(identifier) or matches.get(normalized_id))
    }


def resolve_paper_ids_in_transaction(
    transaction: CatalogTransaction, identifiers: Iterable[str]
) -> dict[str, str]:
    """Apply `resolve_paper_ids` to the locked catalog. The result is empty unless it is a catalog of papers."""
    if not transaction.catalog_properties["papers"]:
        return {}
    return resolve_paper_ids(transaction, transaction.catalog_properties["name"], identifiers)


def ensure_papers(transaction: CatalogTransaction, identifiers: Sequence[str]) -> dict[str, str]:
    """Return the item id for each identifier. An unknown one gets a new paper, which a later record completes."""
    item_ids = resolve_paper_ids(transaction, transaction.catalog_properties["name"], identifiers)
    new_ids_by_normalized_id: dict[str, str] = {}
    for identifier in identifiers:
        if identifier not in item_ids:
            item_ids[identifier] = new_ids_by_normalized_id.setdefault(get_paper_key(identifier), identifier)
    if new_ids_by_normalized_id:
        _create_papers(transaction, {item_id: {alias} for alias, item_id in new_ids_by_normalized_id.items()})
    return item_ids


def merge_duplicate_papers(transaction: CatalogTransaction, items: Sequence[Item]) -> list[Item]:
    """Merge the `items` and stored papers that share an identifier, and store their aliases.

    A paper keeps the id of its first record. A placeholder is renamed to the id of the record that completes it.

    Returns:
        One item for each distinct paper, with the id of its node and all of its aliases. Its fields are not
        stored yet.
    """
    merged_items: list[Item] = []
    renames = []
    for new_items, stored_papers in _group_by_paper(transaction, items):
        item_id = new_items[0]["id"]
        if stored_papers:
            kept_paper, *duplicates = sorted(stored_papers, key=_get_merge_priority)
            for duplicate in duplicates:
                revision = transaction.reserve_sequence_numbers(1)
                transaction.run(
                    "graph/papers/merge_papers",
                    kept=kept_paper["id"],
                    duplicate=duplicate["id"],
                    seq=revision,
                )
                transaction.record_revision(revision)
            if not kept_paper["placeholder"]:
                item_id = kept_paper["id"]
            elif kept_paper["id"] != item_id:
                renames.append([kept_paper["id"], item_id])
        aliases = set(chain.from_iterable(map(_list_identifiers, [*stored_papers, *new_items]))) - {item_id}
        fields = {name: value for item in new_items for name, value in item.items()}
        merged_items.append(fields | {"id": item_id, "aliases": sorted(aliases) or None})
    if renames:
        transaction.run("graph/papers/rename_papers", renames=renames)
    _create_papers(
        transaction,
        {item["id"]: set(map(get_paper_key, _list_identifiers(item))) for item in merged_items},
    )
    return merged_items


def _group_by_paper(
    transaction: CatalogTransaction, items: Sequence[Item]
) -> Iterator[tuple[list[Item], list[Record]]]:
    """Yield the items and the stored papers of each connected component of shared identifiers."""
    # This import takes 0.2 s, which would delay commands that only read.
    from scipy.cluster.hierarchy import DisjointSet

    components = DisjointSet()
    for item in items:
        for identifier in _list_identifiers(item):
            for spelling in (identifier, get_paper_key(identifier)):
                components.add(spelling)
                components.merge(item["id"], spelling)
    stored_papers = {}
    for record in transaction.run("graph/papers/resolve_paper_ids", identifiers=list(components)):
        stored_papers[record["id"]] = record
        components.add(record["id"])
        components.merge(record["id"], record["identifier"])
    items_by_root: dict[str, list[Item]] = {}
    for item in items:
        items_by_root.setdefault(components[item["id"]], []).append(item)
    for root, component_items in items_by_root.items():
        stored_ids = components.subset(root) & stored_papers.keys()
        yield component_items, [stored_papers[item_id] for item_id in stored_ids]


def _get_merge_priority(paper: Record) -> tuple[bool, bool, str]:
    """Sort first the paper that a merge keeps: one with a record, then one whose id is a DOI."""
    return paper["placeholder"], not paper["id"].startswith("10."), paper["id"]


def _list_identifiers(paper: Mapping[str, Any]) -> list[str]:
    return [paper["id"], *(paper.get("aliases") or [])]


def _create_papers(transaction: CatalogTransaction, aliases_by_id: dict[str, set[str]]) -> None:
    rows = [
        {"id": item_id, "aliases": list(aliases - {item_id})} for item_id, aliases in aliases_by_id.items()
    ]
    transaction.run("graph/papers/create_papers", papers=rows, **transaction.get_new_item_parameters())


def convert_to_paper_catalog(store: GraphStore, catalog_name: str) -> None:
    """Irreversibly make a catalog one of papers. Its existing items get their normalized ids as aliases."""
    item_ids = store.run("graph/datasets/list_items", catalog=catalog_name)[0]["ids"]
    unnormalized_items = [{"id": item_id} for item_id in item_ids if get_paper_key(item_id) != item_id]
    for batch in split_batches(unnormalized_items):
        store.run_locked_transaction(catalog_name, partial(merge_duplicate_papers, items=batch))
    store.run("registry/catalogs/update_catalog", catalog=catalog_name, changes={"papers": True})


def migrate_arxiv_aliases(store: GraphStore, catalog_name: str) -> None:
    """Add the aliases that schemas before 7 lack, and merge the papers that then share one. This is idempotent.

    Those schemas did not derive an arXiv id from an arXiv DOI, a bare versioned id or an HTML address.
    """
    outdated_items: list[Item] = []
    for item_id, alias_ids in store.run("graph/papers/list_arxiv_papers", catalog=catalog_name):
        identifiers = {item_id, *alias_ids}
        if not identifiers.issuperset(map(get_paper_key, identifiers)):
            outdated_items.append({"id": item_id, "aliases": alias_ids})
    for batch in split_batches(outdated_items):
        store.run_locked_transaction(catalog_name, partial(_merge_and_store_aliases, items=batch))


def _merge_and_store_aliases(transaction: CatalogTransaction, items: Sequence[Item]) -> None:
    transaction.run("graph/papers/set_aliases", papers=merge_duplicate_papers(transaction, items))


def demote_unlisted_papers(store: GraphStore, catalog_name: str) -> None:
    """Convert all papers to placeholders, before the first records of a catalog that had only citations."""
    run_until_exhausted(store, catalog_name, "graph/papers/demote_unlisted_papers")


class CitationWriter:
    """Stores batches of citations. It caches resolved identifiers while no other transaction writes."""

    def __init__(self) -> None:
        self._item_ids: dict[str, str] = {}
        self._cache_guard = WriteCacheGuard()

    def write_citations(self, transaction: CatalogTransaction, citations: Sequence[Sequence[str]]) -> int:
        """Store `(citing identifier, cited identifier)` pairs, except self-citations. Unknown papers are created.

        Returns:
            The number of new citations.
        """
        if not self._cache_guard.begin_batch(transaction, len(self._item_ids)):
            self._item_ids = {}
        item_ids = self._item_ids
        identifiers = dict.fromkeys(chain.from_iterable(citations))
        if uncached := [identifier for identifier in identifiers if identifier not in item_ids]:
            item_ids |= ensure_papers(transaction, uncached)
        # The inner dictionaries are ordered sets.
        cited_ids_by_item: dict[str, dict[str, None]] = {}
        for citing, cited in citations:
            if item_ids[citing] != item_ids[cited]:
                cited_ids_by_item.setdefault(item_ids[citing], {})[item_ids[cited]] = None
        rows = [[item_id, list(cited_ids)] for item_id, cited_ids in cited_ids_by_item.items()]
        ((created_count, revision),) = transaction.run(
            "graph/papers/create_citations", papers=rows, seq=transaction.reserve_sequence_numbers(len(rows))
        )
        transaction.record_revision(revision)
        self._cache_guard.end_batch(transaction)
        return int(created_count)
