"""Fetches a catalog into a `Dataset`, in pages, so that no transaction grows with the catalog."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, compress, pairwise, repeat
from sys import intern
from typing import Any

import numpy as np
from neo4j import Record
from scipy.sparse import csr_array

from edgewise.data import (
    BoolArray,
    Citations,
    Dataset,
    Document,
    FloatArray,
    Impressions,
    IndexArray,
    Interactions,
    KnowledgeGraph,
    Mention,
    TimestampArray,
    Vocabulary,
    build_binary_matrix,
    create_empty_indices,
)
from edgewise.data.feedback import Feedback, classify_feedback
from edgewise.data.influence import MAX_REPEATS
from edgewise.schemas.catalog_settings import SECONDS_PER_DAY
from edgewise.storage.batches import split_batches
from edgewise.storage.connection import GraphStore
from edgewise.storage.registry.catalogs import Catalog
from edgewise.storage.registry.model_version import ModelVersion

_EVENTS_PER_PAGE = 40_000
_CONCURRENT_PAGES = 3
#: The sentinel for a missing weight or time. It has a short Bolt encoding, and does not occur in real data.
_MISSING_VALUE = -32_749


def fetch_dataset(store: GraphStore, catalog: Catalog, text: bool = False, entities: bool = False) -> Dataset:
    """Fetch the training data of a catalog.

    The events are limited to the writes up to `catalog.watermark`, to the catalog's training window, and to
    `MAX_REPEATS` interactions for each user and item. Events dated in the future count as happening just after the
    catalog's newest event.

    Args:
        store: The database.
        catalog: The catalog.
        text: Whether to include the items' documents.
        entities: Whether to include the knowledge graph and the impressions.

    Returns:
        A dataset whose item and user ids are sorted.
    """
    item_ids, is_placeholder, timestamps, years = store.run(
        "graph/datasets/list_items", catalog=catalog.name
    )[0]
    order = sorted(range(len(item_ids)), key=item_ids.__getitem__)
    items = Vocabulary([item_ids[index] for index in order])
    has_item_record = ~np.array(is_placeholder, bool)[order]
    dataset = fetch_edges(store, catalog, items, has_item_record)[0]
    dataset = replace(
        dataset,
        interactions=dataset.interactions.limit_repeats(MAX_REPEATS),
        publication_times=_compute_publication_times(
            np.array(timestamps)[order], np.array(years, int)[order]
        ),
    )
    if text:
        dataset = replace(dataset, documents=fetch_documents(store, catalog.name, items))
    if entities:
        impressions = _fetch_impressions(store, catalog, dataset.interactions.users, items)
        dataset = replace(dataset, knowledge=fetch_knowledge_graph(store, catalog), impressions=impressions)
    if catalog.watermark.newest_event_time is not None:
        dataset = _compress_future_times(dataset, catalog.watermark.newest_event_time / 1e6)
    reference_time = catalog.get_reference_time(None)
    if catalog.policy.training_days and reference_time:
        dataset = _select_since(dataset, reference_time - catalog.policy.training_days * SECONDS_PER_DAY)
    return dataset


def _compress_future_times(dataset: Dataset, newest_time: float) -> Dataset:
    """Move the times after `newest_time` to within seconds of it, because models decay from the latest time.

    Unlike clamping, the logarithm preserves their order, which histories and temporal splits depend on.
    """

    def compress_times[Events: (Interactions, Impressions)](events: Events) -> Events:
        excess_seconds = np.maximum(events.times - newest_time, 0)
        return replace(events, times=np.minimum(events.times, newest_time) + np.log1p(excess_seconds))

    return replace(
        dataset,
        interactions=compress_times(dataset.interactions),
        dislikes=compress_times(dataset.dislikes),
        impressions=compress_times(dataset.impressions),
    )


def _select_since(dataset: Dataset, start_time: float) -> Dataset:
    return replace(
        dataset,
        interactions=dataset.interactions.select(dataset.interactions.times >= start_time),
        dislikes=dataset.dislikes.select(dataset.dislikes.times >= start_time),
        impressions=dataset.impressions.select(dataset.impressions.times >= start_time),
    )


def _compute_publication_times(timestamps: np.ndarray, years: np.ndarray) -> TimestampArray | None:
    """Return each item's timestamp, else the start of its year, else NaN. An input of 0 is a missing value."""
    if not (timestamps.any() or years.any()):
        return None
    year_starts = (years - 1970).astype("datetime64[Y]").astype("datetime64[s]").astype(float)
    return np.where(timestamps != 0, timestamps, np.where(years != 0, year_starts, np.nan))


def fetch_edges(
    store: GraphStore,
    catalog: Catalog,
    items: Vocabulary,
    has_item_record: BoolArray,
    extra_user_ids: Sequence[str] = (),
) -> tuple[Dataset, csr_array]:
    """Fetch the events and citations of `items`.

    Args:
        store: The database.
        catalog: The catalog. Events after its watermark are ignored.
        items: The item vocabulary of the result. Edges of other items are ignored.
        has_item_record: Shape `(item_count,)`. False for a placeholder.
        extra_user_ids: Users to include in the user vocabulary even if the catalog does not have them.

    Returns:
        The dataset, and a binary matrix of shape `(user_count, item_count)` of the items that count as seen.
    """
    user_ids, event_counts = store.run("graph/datasets/list_users", catalog=catalog.name)[0]
    users = Vocabulary(sorted({*user_ids, *extra_user_ids}))
    page_indices = np.cumsum(event_counts) // _EVENTS_PER_PAGE
    page_boundaries = (np.flatnonzero(np.diff(page_indices)) + 1).tolist()
    pages = (user_ids[start:end] for start, end in pairwise([0, *page_boundaries, len(user_ids)]))
    events, feedback = _fetch_events(store, catalog, users, items, pages)
    dataset = Dataset(
        items=items,
        has_item_record=has_item_record,
        interactions=events.select(feedback.liked),
        dislikes=events.select(feedback.disliked),
        citations=_fetch_citations(store, catalog.name, items) if catalog.has_papers else Citations(),
        language=catalog.language or "en",
    )
    seen_items = build_binary_matrix(
        events.user_indices[feedback.seen], events.item_indices[feedback.seen], (len(users), len(items))
    )
    return dataset, seen_items


def _stream_records(
    store: GraphStore, query_name: str, pages: Iterable[Sequence[str]], **parameters: Any
) -> Iterator[Record]:
    """Run a query with each page as `$ids`. Neo4j reads the next pages while Python unpacks the current one."""
    with ThreadPoolExecutor(_CONCURRENT_PAGES) as executor:
        for records in executor.map(lambda page: store.run(query_name, ids=page, **parameters), pages):
            yield from records


def _fetch_records(store: GraphStore, query_name: str, ids: Sequence[str], **parameters: Any) -> list[Record]:
    return list(_stream_records(store, query_name, split_batches(ids), **parameters))


def _flatten_to_indices(vocabulary: Vocabulary, id_lists: Iterable[list[str]]) -> IndexArray:
    """Return the indices of the concatenated `id_lists`, with -1 for an unknown id."""
    return np.fromiter(map(vocabulary.index_by_id.get, chain.from_iterable(id_lists), repeat(-1)), np.int32)


def _fetch_event_columns(
    store: GraphStore, catalog_name: str, users: Vocabulary, items: Vocabulary, pages: Iterable[list[str]]
) -> list[np.ndarray]:
    """Return the user indices, item indices, types, weights, times in milliseconds and sequence numbers."""
    empty_page = (create_empty_indices(), create_empty_indices(), np.empty(0, object), *np.empty((3, 0)))
    page_columns: list[tuple[np.ndarray, ...]] = [empty_page]
    # A page is a single record, because the driver has a high overhead for each record.
    records = _stream_records(
        store, "graph/datasets/get_interactions", pages, catalog=catalog_name, missing=_MISSING_VALUE
    )
    for (user_rows,) in records:
        if not user_rows:
            continue
        user_ids, item_lists, type_lists, *numeric_fields = zip(*user_rows, strict=True)
        user_indices = np.repeat(users.get_indices(user_ids), list(map(len, item_lists)))
        event_types = np.fromiter(map(intern, chain.from_iterable(type_lists)), object)
        numeric_columns = [np.fromiter(chain.from_iterable(lists), np.float64) for lists in numeric_fields]
        page_columns.append(
            (user_indices, _flatten_to_indices(items, item_lists), event_types, *numeric_columns)
        )
    return [np.concatenate(column_pages) for column_pages in zip(*page_columns, strict=True)]


def _fetch_events(
    store: GraphStore, catalog: Catalog, users: Vocabulary, items: Vocabulary, pages: Iterable[list[str]]
) -> tuple[Interactions, Feedback]:
    """Return all events, by user and in history order, with their classification."""
    user_indices, item_indices, event_types, weights, times_ms, sequence_numbers = _fetch_event_columns(
        store, catalog.name, users, items, pages
    )
    order = np.lexsort(
        (sequence_numbers, np.where(times_ms == _MISSING_VALUE, -np.inf, times_ms), user_indices)
    )
    order = order[(item_indices[order] >= 0) & (sequence_numbers[order] <= catalog.watermark.sequence_number)]
    user_indices = user_indices[order]
    item_indices = item_indices[order]
    weights = np.where(weights == _MISSING_VALUE, np.nan, weights)[order]
    timestamps = np.where(times_ms == _MISSING_VALUE, np.nan, times_ms)[order] / 1000
    pair_keys = user_indices * np.int64(len(items)) + item_indices
    feedback = classify_feedback(
        catalog.policy,
        catalog.get_reference_time(None),
        pair_keys,
        event_types[order].tolist(),
        weights,
        timestamps,
    )
    events = Interactions(
        users, user_indices, item_indices, feedback.strengths, timestamps, sequence_numbers[order].astype(int)
    )
    return events, feedback


def _fetch_citations(store: GraphStore, catalog_name: str, items: Vocabulary) -> Citations:
    pages = _fetch_records(store, "graph/datasets/get_citations", items.ids, catalog=catalog_name)
    cited_ids_by_item = dict(row for page in pages for row in page["items"])
    cited_lists = list(cited_ids_by_item.values())
    sources = np.repeat(items.get_indices(cited_ids_by_item), list(map(len, cited_lists)))
    targets = _flatten_to_indices(items, cited_lists)
    is_valid = (targets >= 0) & (sources != targets)
    edges = build_binary_matrix(sources[is_valid], targets[is_valid], (len(items), len(items))).tocoo()
    return Citations(edges.row.astype(np.int32), edges.col.astype(np.int32))


def fetch_documents(store: GraphStore, catalog_name: str, items: Vocabulary) -> list[Document]:
    """Return the document of each item, in vocabulary order. An unknown item has an empty document."""
    documents = [Document()] * len(items)
    records = _stream_records(
        store, "graph/datasets/get_documents", split_batches(items.ids), catalog=catalog_name
    )
    for item_id, title, text, authors, categories, mention_rows in records:
        mentions = tuple(
            Mention(entity_id, tuple(filter(None, surface_forms)))
            for entity_id, surface_forms in sorted(mention_rows)
        )
        documents[items.index_by_id[item_id]] = Document(
            title or "", text or "", tuple(authors or ()), tuple(categories or ()), mentions
        )
    return documents


def fetch_knowledge_graph(store: GraphStore, catalog: Catalog) -> KnowledgeGraph:
    """Return the catalog's entities, distinct triples and loaded entity vectors."""
    entities = Vocabulary(sorted(store.run("graph/datasets/list_entities", catalog=catalog.name)[0]["ids"]))
    records = _fetch_records(store, "graph/datasets/get_triples", entities.ids, catalog=catalog.name)
    if not records:
        return KnowledgeGraph()
    head_ids, relation_lists, tail_lists, stored_vectors = zip(*records, strict=True)
    relations = Vocabulary(sorted(set(chain.from_iterable(relation_lists))))
    head_indices = np.repeat(entities.get_indices(head_ids), list(map(len, tail_lists)))
    relation_indices = _flatten_to_indices(relations, relation_lists)
    tail_indices = _flatten_to_indices(entities, tail_lists)
    triples = np.stack([head_indices, relation_indices, tail_indices], axis=1)
    head_indices, relation_indices, tail_indices = np.unique(triples[tail_indices >= 0], axis=0).T.copy()
    vectors = None
    if any(stored_vectors):
        vectors = np.zeros((len(entities), catalog.entity_dimension or 0), np.float32)
        vectors[entities.get_indices(compress(head_ids, stored_vectors))] = list(filter(None, stored_vectors))
    return KnowledgeGraph(entities, relations, head_indices, relation_indices, tail_indices, vectors)


def _fetch_impressions(
    store: GraphStore, catalog: Catalog, users: Vocabulary, items: Vocabulary
) -> Impressions:
    records = _fetch_records(
        store,
        "graph/datasets/get_impressions",
        users.ids,
        catalog=catalog.name,
        until=catalog.watermark.sequence_number,
    )
    rows = [
        (time_ms / 1000, users.index_by_id[user_id], shown_ids, clicked_ids)
        for time_ms, user_id, _, shown_ids, clicked_ids in sorted(records)
    ]
    return Impressions.from_records(rows, items)


def fetch_user_vectors(
    store: GraphStore, catalog_name: str, version: ModelVersion, user_ids: Sequence[str]
) -> FloatArray:
    """Return the stored user vectors, of shape `(len(user_ids), dimension)`. A missing vector is zero."""
    records = _fetch_records(
        store,
        "graph/datasets/get_user_vectors",
        user_ids,
        catalog=catalog_name,
        property=version.vector_property,
    )
    vectors = [vector or [0] * version.dimension for (vector,) in records]
    return np.array(vectors, np.float32).reshape(len(user_ids), version.dimension)
