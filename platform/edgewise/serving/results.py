"""The results of serving. They are typed dicts, which the API serializes without conversion.

`edgewise.schemas.responses` documents the same structures for OpenAPI and the client.
"""

from datetime import datetime
from typing import Any, NotRequired, TypedDict, cast

from edgewise.storage.graph.serving_reads import ItemState
from edgewise.storage.registry.model_version import ModelVersion


class GraphNode(TypedDict):
    """A node of a subgraph. A group of users has a `count` and no `id`."""

    label: str
    id: str | None
    name: str | None
    count: NotRequired[int]


class GraphEdge(TypedDict):
    """An edge of a subgraph. `source` and `target` are indices into its nodes."""

    source: int
    type: str
    target: int
    count: NotRequired[int]


class Subgraph(TypedDict):
    """An explanation path or an item's neighborhood."""

    nodes: list[GraphNode]
    edges: list[GraphEdge]


class Reason(TypedDict):
    """One explanation of a recommended item, as a sentence and as a graph path."""

    kind: str
    text: str
    path: Subgraph


class ScoredItem(TypedDict):
    """An item of a result list. Only `rank_items` sets `seen`, `expired` and `unknown`."""

    id: str
    score: float
    title: str | None
    categories: NotRequired[list[str]]
    authors: NotRequired[list[str]]
    published_at: NotRequired[str]
    attributes: NotRequired[dict[str, Any]]
    reasons: NotRequired[list[Reason]]
    seen: NotRequired[bool | None]
    expired: NotRequired[bool]
    unknown: NotRequired[bool]


class ModelReference(TypedDict):
    """The model version that produced a result. Both fields are None for a graph query."""

    model: str | None
    version: int | None


class RankingSource(ModelReference):
    """A model reference, with whether the ranking is a non-personalized fallback, and a note on the cause."""

    fallback: NotRequired[bool]
    note: NotRequired[str]


class ItemList(RankingSource):
    """A page of items, best first."""

    items: list[ScoredItem]
    unknown_references: NotRequired[list[str]]


class RankedItemList(RankingSource):
    """The caller's candidates, best first, and the ids of those that were removed."""

    items: list[ScoredItem]
    dropped: list[str]


class ScoredUser(TypedDict):
    """A similar user. `shared` counts the sampled items that both users liked."""

    id: str
    score: float
    shared: int


class UserList(TypedDict):
    """Users, most similar first."""

    users: list[ScoredUser]


class HistoryEvent(TypedDict):
    """A stored event, with its feedback strength."""

    item: str
    title: str | None
    type: str
    weight: float
    at: datetime | None
    strength: float


class EventList(TypedDict):
    """A user's latest events, and the total number of their events."""

    events: list[HistoryEvent]
    total: int


class ScoredEntity(TypedDict):
    """An entity of the knowledge graph."""

    id: str
    name: str | None
    score: float


class EntityList(ModelReference):
    """Entities, best first."""

    entities: list[ScoredEntity]


class ScoredPhrase(TypedDict):
    """A keyphrase as the document spells it."""

    text: str
    score: float


class PhraseList(ModelReference):
    """Keyphrases, best first."""

    keyphrases: list[ScoredPhrase]


class Examples(TypedDict):
    """Sample user ids and items of a catalog."""

    users: list[str]
    items: list[GraphNode]


class MapPoint(TypedDict):
    """An item's position in the unit square."""

    id: str
    title: str | None
    x: float
    y: float
    category: str | None


class ItemMap(ModelReference):
    """Projected items. `total` counts all items that have a vector."""

    points: list[MapPoint]
    total: int


def build_scored_item(item_id: str, score: float, state: ItemState) -> ScoredItem:
    """Combine an item's score with its display fields."""
    return cast("ScoredItem", {"id": item_id, "score": score, **state.display_fields})


def build_node(label: str, node_id: str | None, name: str | None) -> GraphNode:
    """Return a subgraph node."""
    return {"label": label, "id": node_id, "name": name}


def build_model_reference(version: ModelVersion | None) -> ModelReference:
    """Return the fields that identify `version` in a result."""
    if version is None:
        return {"model": None, "version": None}
    return {"model": version.name, "version": version.version}


def build_item_list(items: list[ScoredItem], source: ModelReference) -> ItemList:
    """Combine a page with all fields of `source`, which may be a `RankingSource`."""
    return cast("ItemList", {"items": items, **source})
