"""Explains recommended items by graph paths from seed items, such as the items that the user liked."""

from collections.abc import Iterator, Sequence
from math import log, sqrt

from edgewise.serving.context import ServingContext
from edgewise.serving.results import GraphEdge, GraphNode, Reason, ScoredItem, build_node, build_scored_item
from edgewise.storage.graph import paths
from edgewise.storage.graph.paths import MIN_USER_COUNT, AdjacentEdge, CooccurrenceSample, SampleLimits
from edgewise.storage.registry.catalogs import Catalog

_MAX_EXPLAINED_ITEM_COUNT = 100
_MAX_REASONS_PER_ITEM = 3
#: The number of seed items considered for co-occurrence, and for all other kinds of reason.
_MAX_COOCCURRENCE_SEED_COUNT = 200
_MAX_PATH_SEED_COUNT = 20
_USER_SAMPLE_LIMITS = SampleLimits(50, 3000)
_EDGE_SAMPLE_SIZE = 100

#: The reason kind and sentence for a shared neighbor, by edge type and whether the edges leave the items.
_SHARED_NEIGHBOR_TEMPLATES = {
    ("MENTIONS", True): ("shares_entity", "Also about {neighbor}, like {seed}"),
    ("HAS_KEYPHRASE", True): ("shares_keyphrase", "Shares the keyphrase {neighbor} with {seed}"),
    ("CITES", True): ("shares_reference", "Cites {neighbor}, as {seed} does"),
    ("CITES", False): ("cited_together", "Cited together with {seed} in {neighbor}"),
}

#: Reasons, each preceded by its strength.
type _WeightedReasons = Iterator[tuple[float, Reason]]
#: An item's edges, by edge type, whether it is outgoing, and the neighbor's label and id.
type _EdgeIndex = dict[tuple[str, bool, str, str], AdjacentEdge]


def add_reasons(
    context: ServingContext,
    catalog: Catalog,
    items: list[ScoredItem],
    seed_ids: Sequence[str],
    user_id: str | None = None,
) -> None:
    """Set each item's `reasons` in place: strongest first, and at most one of each kind.

    Args:
        context: The serving state.
        catalog: The catalog.
        items: The items to explain. Those after the first 100 get an empty list.
        seed_ids: The items that reasons may refer to, most relevant first. Hidden items are ignored.
        user_id: The requesting user, who is excluded from the user counts.
    """
    item_ids = [item["id"] for item in items[:_MAX_EXPLAINED_ITEM_COUNT]]
    seed_ids = seed_ids[:_MAX_COOCCURRENCE_SEED_COUNT]
    states = context.item_states.fetch_snapshot(catalog, seed_ids).states
    seed_ids = [seed_id for seed_id in seed_ids if seed_id in states and not states[seed_id].hidden]
    seeds = [build_scored_item(seed_id, 0, states[seed_id]) for seed_id in seed_ids]
    samples = paths.sample_cooccurrences(
        context.store, catalog, item_ids, seed_ids, _USER_SAMPLE_LIMITS, None, user_id
    )
    edges_by_item = paths.fetch_adjacent_edges(
        context.store, catalog, item_ids + seed_ids[:_MAX_PATH_SEED_COUNT], _EDGE_SAMPLE_SIZE
    )
    edge_indexes = {item_id: {edge[:4]: edge for edge in edges} for item_id, edges in edges_by_item.items()}
    for item in items:
        sample = samples.get(item["id"])
        item["reasons"] = [] if sample is None else _select_reasons(item, seeds, sample, edge_indexes)


def _select_reasons(
    item: ScoredItem, seeds: list[ScoredItem], sample: CooccurrenceSample, edge_indexes: dict[str, _EdgeIndex]
) -> list[Reason]:
    candidates = list(_explain_by_cooccurrence(seeds, item, sample))
    item_edges = edge_indexes.get(item["id"], {})
    for seed in seeds[:_MAX_PATH_SEED_COUNT]:
        if seed["id"] != item["id"]:
            candidates += _explain_by_edges(seed, item, edge_indexes.get(seed["id"], {}), item_edges, sample)
            candidates += _explain_by_shared_fields(seed, item)
    reasons_by_kind: dict[str, Reason] = {}
    for _, reason in sorted(candidates, key=lambda candidate: -candidate[0]):
        reasons_by_kind.setdefault(reason["kind"], reason)
    return list(reasons_by_kind.values())[:_MAX_REASONS_PER_ITEM] or _explain_by_popularity(item, sample)


def _explain_by_cooccurrence(
    seeds: list[ScoredItem], item: ScoredItem, sample: CooccurrenceSample
) -> _WeightedReasons:
    def count_shared_users(seed: ScoredItem) -> int:
        return len(sample.users_by_item.get(seed["id"], ()))

    def compute_strength(seed: ScoredItem) -> float:
        # A popular seed co-occurs with every item, so the count is normalized by popularity.
        return count_shared_users(seed) / sqrt(sample.popularity[seed["id"]] * sample.sample_size)

    supported_seeds = [seed for seed in seeds if count_shared_users(seed) >= MIN_USER_COUNT]
    if supported_seeds:
        seed = max(supported_seeds, key=compute_strength)
        nodes = [
            _build_item_node(seed),
            _build_user_group_node(count_shared_users(seed)),
            _build_item_node(item),
        ]
        edges = [(1, "INTERACTED", 0), (1, "INTERACTED", 2)]
        reason = _build_reason("read_together", "Chosen by the same people as {seed}", nodes, edges)
        yield 1 + compute_strength(seed), reason


def _explain_by_edges(
    seed: ScoredItem,
    item: ScoredItem,
    seed_edges: _EdgeIndex,
    item_edges: _EdgeIndex,
    sample: CooccurrenceSample,
) -> _WeightedReasons:
    endpoints = [_build_item_node(seed), _build_item_node(item)]
    if ("CITES", True, "Item", seed["id"]) in item_edges:
        yield 3, _build_reason("cites", "Cites {seed}", endpoints, [(1, "CITES", 0)])
    if ("CITES", True, "Item", item["id"]) in seed_edges:
        yield 3, _build_reason("cited_by", "Cited by {seed}", endpoints, [(0, "CITES", 1)])
    transition = seed_edges.get(("FOLLOWED_BY", True, "Item", item["id"]))
    if transition and min(transition.size, len(sample.users_by_item.get(seed["id"], ()))) >= MIN_USER_COUNT:
        reason = _build_reason("read_after", "Often read after {seed}", endpoints, [(0, "FOLLOWED_BY", 1)])
        yield 3 - 1 / transition.size, reason
    for key in sorted(item_edges.keys() & seed_edges.keys()):
        if template := _SHARED_NEIGHBOR_TEMPLATES.get(key[:2]):
            edge = item_edges[key]
            nodes = [endpoints[0], build_node(edge.label, edge.id, edge.name), endpoints[1]]
            edges = [(index, edge.type, 1) if edge.outgoing else (1, edge.type, index) for index in (0, 2)]
            yield 0.6 + 1 / log(1 + edge.size), _build_reason(*template, nodes, edges)


def _explain_by_shared_fields(seed: ScoredItem, item: ScoredItem) -> _WeightedReasons:
    """Yield reasons from the two items' properties. Their paths have no edges."""
    for weight, kind, template, item_values, seed_values in (
        (
            1.0,
            "same_author",
            "Also by {value}, like {seed}",
            item.get("authors", ()),
            seed.get("authors", ()),
        ),
        (
            0.1,
            "same_category",
            "Also in {value}, like {seed}",
            item.get("categories", ()),
            seed.get("categories", ()),
        ),
    ):
        if shared_values := [value for value in item_values if value in seed_values]:
            nodes = [_build_item_node(seed), _build_item_node(item)]
            reason = _build_reason(kind, template, nodes, [], value=shared_values[0])
            yield weight * (1 + len(shared_values) / 10), reason


def _explain_by_popularity(item: ScoredItem, sample: CooccurrenceSample) -> list[Reason]:
    if sample.sample_size < MIN_USER_COUNT:
        return []
    nodes = [_build_user_group_node(sample.sample_size), _build_item_node(item)]
    template = "Chosen by at least {value} people"
    return [_build_reason("popular", template, nodes, [(0, "INTERACTED", 1)], value=str(sample.sample_size))]


def _build_item_node(item: ScoredItem) -> GraphNode:
    return build_node("Item", item["id"], item["title"])


def _build_user_group_node(user_count: int) -> GraphNode:
    return {"label": "User", "id": None, "name": f"{user_count} people", "count": user_count}


def _build_reason(
    kind: str, template: str, nodes: list[GraphNode], edges: list[tuple[int, str, int]], value: str = ""
) -> Reason:
    """Format a reason. In `template`, `{seed}` is the first node and `{neighbor}` the second."""
    names = [f"“{node['name'] or node['id']}”" for node in nodes]
    path_edges: list[GraphEdge] = [
        {"source": source, "type": edge_type, "target": target} for source, edge_type, target in edges
    ]
    text = template.format(seed=names[0], neighbor=names[1], value=value)
    return {"kind": kind, "text": text, "path": {"nodes": nodes, "edges": path_edges}}
