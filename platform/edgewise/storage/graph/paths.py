"""Traverses the neighborhood of items. Each step takes a bounded sample, so high-degree nodes cost little more."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

from edgewise.schemas.event_types import lemmatize_name
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph.event_columns import EventColumns
from edgewise.storage.registry.catalogs import COUNTING_STATES, Catalog
from edgewise.storage.registry.event_type_registry import read_event_weights

#: A result that is based on fewer users could reveal one user's history.
MIN_USER_COUNT = 3


class AdjacentEdge(NamedTuple):
    """An edge between an item and a neighbor.

    Attributes:
        type: The relationship type.
        outgoing: Whether the edge starts at the item.
        label: The neighbor's node label.
        id: The neighbor's id.
        name: The neighbor's title, name or text.
        size: The user count of a transition. For other types, the neighbor's number of such edges.
    """

    type: str
    outgoing: bool
    label: str
    id: str
    name: str | None
    size: int


class SampleLimits(NamedTuple):
    """The size of a user sample.

    Attributes:
        max_users: The maximum number of users.
        event_budget: The approximate total number of events. Fewer users are sampled if theirs would exceed it.
    """

    max_users: int
    event_budget: int


class CooccurrenceSample(NamedTuple):
    """What a sample of the users of one item also liked. Items that cannot reach `MIN_USER_COUNT` are omitted.

    Attributes:
        sample_size: The number of sampled users who liked the item.
        users_by_item: For each other item, the ids of the sampled users who liked both.
        popularity: The total event count of each item.
    """

    sample_size: int
    users_by_item: dict[str, set[str]]
    popularity: dict[str, int]


def fetch_adjacent_edges(
    store: GraphStore, catalog: Catalog, item_ids: Sequence[str], limit: int
) -> dict[str, list[AdjacentEdge]]:
    """Return up to `limit` edges of each type and direction for each known item.

    Edges to users and hidden items are omitted, as are transitions of fewer than `MIN_USER_COUNT` users.
    """
    records = store.run("graph/paths/get_adjacent_edges", catalog=catalog.name, ids=item_ids, limit=limit)
    has_valid_counts = catalog.transition_state in COUNTING_STATES

    def is_visible(edge: AdjacentEdge) -> bool:
        return edge.type != "FOLLOWED_BY" or (has_valid_counts and edge.size >= MIN_USER_COUNT)

    return {item_id: list(filter(is_visible, map(AdjacentEdge._make, rows))) for item_id, rows in records}


def sample_cooccurrences(
    store: GraphStore,
    catalog: Catalog,
    item_ids: Sequence[str],
    allowed_ids: Sequence[str] | None,
    limits: SampleLimits,
    event_type: str | None = None,
    excluded_user_id: str | None = None,
) -> dict[str, CooccurrenceSample]:
    """Find what a sample of the users of each item also liked.

    Args:
        store: The database.
        catalog: The catalog.
        item_ids: The items whose users are sampled.
        allowed_ids: The other items to consider, or None for all.
        limits: The size of each sample.
        event_type: The only event type to consider, in any inflection and net of the events that undo it.
        excluded_user_id: A user to exclude.

    Returns:
        The result for each known item of `item_ids`.
    """
    records = store.run(
        "graph/paths/sample_cooccurrences",
        catalog=catalog.name,
        ids=item_ids,
        allowed_ids=allowed_ids,
        types=None if event_type is None else _expand_event_type(store, catalog, event_type),
        excluded_user=excluded_user_id,
        max_users=limits.max_users,
        event_budget=limits.event_budget,
        min_events=MIN_USER_COUNT,
    )
    return {item_id: _build_sample(catalog, item_id, item_rows) for item_id, item_rows in records}


def _build_sample(catalog: Catalog, item_id: str, item_rows: list[list[Any]]) -> CooccurrenceSample:
    event_rows = [(other_id, *event) for other_id, _, events in item_rows for event in events]
    liked_pairs = _find_liked_pairs(catalog, event_rows)
    sampled_users = {user_id for other_id, user_id in liked_pairs if other_id == item_id}
    users_by_item = defaultdict(set)
    for other_id, user_id in liked_pairs:
        if user_id in sampled_users and other_id != item_id:
            users_by_item[other_id].add(user_id)
    popularity = {other_id: count for other_id, count, _ in item_rows}
    return CooccurrenceSample(len(sampled_users), users_by_item, popularity)


def count_item_users(
    store: GraphStore, catalog: Catalog, item_ids: Sequence[str], limit: int
) -> dict[str, int]:
    """Return the number of distinct users of each known item, up to `limit`."""
    ((rows,),) = store.run("graph/paths/count_item_users", catalog=catalog.name, ids=item_ids, limit=limit)
    return dict(rows)


def _expand_event_type(store: GraphStore, catalog: Catalog, event_type: str) -> list[str]:
    """Return the stored types that are spellings or inflections of `event_type`, or that undo it."""
    action = catalog.policy.get_event_semantics(event_type).action
    return [event_type] + [
        name
        for name in read_event_weights(store, catalog.name, catalog.policy)
        if lemmatize_name(name) == lemmatize_name(event_type)
        or (action is not None and catalog.policy.get_event_semantics(name).undoes == action)
    ]


def fetch_co_interacting_users(
    store: GraphStore, catalog: Catalog, item_ids: Sequence[str], limit: int
) -> dict[str, dict[str, int]]:
    """Return, by item id, up to `limit` users who liked the item, each with their total event count."""
    ((event_rows,),) = store.run(
        "graph/paths/get_co_interacting_users", catalog=catalog.name, ids=item_ids, limit=limit
    )
    event_counts = {user_id: event_count for _, _, _, _, user_id, event_count in event_rows}
    users_by_item = defaultdict[str, dict[str, int]](dict)
    for item_id, user_id in _find_liked_pairs(catalog, event_rows):
        users_by_item[item_id][user_id] = event_counts[user_id]
    return users_by_item


def _find_liked_pairs(catalog: Catalog, event_rows: Sequence[Sequence[Any]]) -> set[tuple[str, str]]:
    """Return the positive `(item id, user id)` pairs of unordered rows `(item id, type, weight, time, user id)`."""
    event_rows = sorted(event_rows, key=lambda row: (row[3] is not None, row[3]))
    pairs = [(row[0], row[4]) for row in event_rows]
    key_by_pair = {pair: index for index, pair in enumerate(pairs)}
    feedback = EventColumns.from_rows(event_rows).classify(
        catalog, pair_keys=[key_by_pair[pair] for pair in pairs]
    )
    return set(compress(pairs, feedback.liked))
