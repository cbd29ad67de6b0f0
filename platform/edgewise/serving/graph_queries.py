"""Results computed from the graph without a model: co-occurrence, similar users, histories and neighborhoods."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import groupby, islice
from math import isnan, sqrt
from typing import NamedTuple

from edgewise.errors import NotFound
from edgewise.serving.context import ServingContext
from edgewise.serving.ordering import rank_score_mapping, sort_by_score
from edgewise.serving.post_filtering import build_page
from edgewise.serving.ranking_options import RankingOptions
from edgewise.serving.results import (
    EventList,
    GraphEdge,
    HistoryEvent,
    ItemList,
    Subgraph,
    UserList,
    build_node,
)
from edgewise.serving.user_context import load_user_context
from edgewise.storage.graph import paths, serving_reads
from edgewise.storage.graph.items import build_item_not_found_error
from edgewise.storage.graph.paths import MIN_USER_COUNT, AdjacentEdge, SampleLimits
from edgewise.storage.registry.catalogs import Catalog

_COOCCURRENCE_SAMPLE_LIMITS = SampleLimits(100, 15_000)
_USERS_PER_ITEM_SAMPLE_SIZE = 200
_LIKED_ITEM_SAMPLE_SIZE = 50
_EDGE_SAMPLE_SIZE = 500
#: Added to an item's popularity, so that a rare item with three shared users is not the best match.
_SHRINKAGE = 10


class _Cooccurrences(NamedTuple):
    """By item id, the shrunk cosine similarity and the number of shared users in the sample."""

    scores: dict[str, float]
    user_counts: dict[str, int]


def find_cooccurring_items(
    context: ServingContext,
    catalog_name: str,
    options: RankingOptions,
    *,
    item_id: str,
    event_type: str | None,
) -> ItemList:
    """Return the items that the users of `item_id` also liked, optionally counting only `event_type`."""
    catalog = context.get_catalog(catalog_name)
    item_id = serving_reads.fetch_item(context.store, catalog, item_id).fields["id"]
    scores = _compute_cooccurrences(context, catalog, item_id, event_type).scores
    items = build_page(context, catalog, rank_score_mapping(scores), options, [item_id])
    result: ItemList = {"items": items, "model": None, "version": None}
    if not scores:
        result["note"] = f"No item has at least {MIN_USER_COUNT} users in common with this item."
    return result


def find_similar_users(context: ServingContext, catalog_name: str, user_id: str, k: int) -> UserList:
    """Return the `k` users with the most shared liked items, discounting popular items and very active users.

    Raises:
        NotFound: The user has no events.
    """
    user = load_user_context(context, catalog_name, user_id)
    event_count, _ = user.history_version
    if not event_count:
        raise NotFound(f"The catalog {catalog_name!r} has no events of the user {user_id!r}.")
    liked_ids = user.list_liked_item_ids()[:_LIKED_ITEM_SAMPLE_SIZE]
    users_by_item = paths.fetch_co_interacting_users(
        context.store, user.catalog, liked_ids, _USERS_PER_ITEM_SAMPLE_SIZE
    )
    scores = defaultdict[str, float](float)
    shared_counts = Counter[str]()
    for event_counts in users_by_item.values():
        for other_id in event_counts.keys() - {user_id}:
            scores[other_id] += 1 / sqrt(len(liked_ids) * event_counts[other_id]) / len(event_counts) ** 0.25
            shared_counts[other_id] += 1
    return {
        "users": [
            {"id": other_id, "score": score, "shared": shared_counts[other_id]}
            for other_id, score in sort_by_score(scores)[:k]
        ]
    }


def list_user_events(context: ServingContext, catalog_name: str, user_id: str, k: int) -> EventList:
    """Return the user's `k` latest events, latest first, omitting those on hidden items."""
    user = load_user_context(context, catalog_name, user_id)
    rows = list(zip(*user.events, user.feedback.strengths.tolist(), strict=True))[::-1][:k]
    states = context.item_states.fetch_snapshot(user.catalog, [row[0] for row in rows]).states
    events: list[HistoryEvent] = []
    for item_id, event_type, weight, timestamp, strength in rows:
        state = states.get(item_id, serving_reads.PLACEHOLDER_STATE)
        if not state.hidden:
            events.append(
                {
                    "item": item_id,
                    "title": state.display_fields["title"],
                    "type": event_type,
                    "weight": weight,
                    "at": None if isnan(timestamp) else datetime.fromtimestamp(timestamp, UTC),
                    "strength": strength,
                }
            )
    return {"events": events, "total": len(user.events.item_ids)}


def build_neighborhood(context: ServingContext, catalog_name: str, item_id: str, k: int) -> Subgraph:
    """Return the item as the first node, with up to `k` neighbors per edge type and direction.

    Raises:
        NotFound: The item does not exist or is hidden.
    """
    catalog = context.get_catalog(catalog_name)
    fields = serving_reads.fetch_item(context.store, catalog, item_id).fields
    if fields.get("hidden"):
        raise build_item_not_found_error(catalog_name, item_id)
    item_id = fields["id"]
    node_indices = {("Item", item_id): 0}
    nodes = [build_node("Item", item_id, fields.get("title"))]
    edges = []
    for _, group in groupby(
        _fetch_visible_edges(context, catalog, item_id), lambda edge: (edge.type, edge.outgoing)
    ):
        for edge in islice(group, k):
            node_index = node_indices.setdefault((edge.label, edge.id), len(nodes))
            if node_index == len(nodes):
                nodes.append(build_node(edge.label, edge.id, edge.name))
            source, target = (0, node_index) if edge.outgoing else (node_index, 0)
            graph_edge: GraphEdge = {"source": source, "type": edge.type, "target": target}
            if edge.type in ("FOLLOWED_BY", "TAKEN_TOGETHER"):
                graph_edge["count"] = edge.size
            edges.append(graph_edge)
    return {"nodes": nodes, "edges": edges}


def _fetch_visible_edges(context: ServingContext, catalog: Catalog, item_id: str) -> list[AdjacentEdge]:
    """Return the stored and co-occurrence edges to servable nodes, grouped by type and direction, best first."""
    edges = paths.fetch_adjacent_edges(context.store, catalog, [item_id], _EDGE_SAMPLE_SIZE).get(item_id, [])
    # Keyphrases keep their relevance order, because the most frequent ones are the least informative.
    edges.sort(key=lambda edge: edge[:2] if edge.label == "Keyphrase" else (*edge[:2], -edge.size, edge.id))
    scores, user_counts = _compute_cooccurrences(context, catalog, item_id, None)
    for other_id, _ in sort_by_score(scores)[:_EDGE_SAMPLE_SIZE]:
        edges.append(AdjacentEdge("TAKEN_TOGETHER", True, "Item", other_id, None, user_counts[other_id]))
    states = context.item_states.fetch_snapshot(
        catalog, [edge.id for edge in edges if edge.label == "Item"]
    ).states
    expiry_cutoff = catalog.get_expiry_cutoff(None)
    visible_edges = []
    for edge in edges:
        if edge.label != "Item":
            visible_edges.append(edge)
        elif edge.id in states and states[edge.id].is_servable(expiry_cutoff):
            visible_edges.append(edge._replace(name=states[edge.id].display_fields["title"]))
    return visible_edges


def _compute_cooccurrences(
    context: ServingContext, catalog: Catalog, item_id: str, event_type: str | None
) -> _Cooccurrences:
    samples = paths.sample_cooccurrences(
        context.store, catalog, [item_id], None, _COOCCURRENCE_SAMPLE_LIMITS, event_type
    )
    scores = {}
    user_counts = {}
    for sample in samples.values():
        user_counts = {
            other_id: len(user_ids)
            for other_id, user_ids in sample.users_by_item.items()
            if len(user_ids) >= MIN_USER_COUNT
        }
        # Popularity counts users instead of events, so that one user's repeated events do not demote an item.
        event_counts = {other_id: sample.popularity[other_id] for other_id in user_counts}
        popularity = context.user_counts.fetch_user_counts(catalog, event_counts)
        for other_id, shared_count in user_counts.items():
            scores[other_id] = shared_count / sqrt(sample.sample_size * (popularity[other_id] + _SHRINKAGE))
    return _Cooccurrences(scores, user_counts)
