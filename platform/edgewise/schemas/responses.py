"""Response schemas. They generate the OpenAPI document and type the client; tests validate responses against them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from edgewise.schemas.catalog_settings import Policy


class Problem(BaseModel):
    """An error, in the RFC 9457 problem details format."""

    title: str
    status: int
    detail: str


class Health(BaseModel):
    """A success status."""

    status: Literal["ok"]


class Node(BaseModel):
    """A graph node, or a group of users."""

    label: Literal["Item", "User", "Entity", "Keyphrase"]
    id: str | None = Field(description="Null for users, who are only counted.")
    name: str | None
    count: int | None = None


class Edge(BaseModel):
    """A directed graph edge."""

    source: int = Field(description="An index into `nodes`.")
    type: str
    target: int
    count: int | None = None


class Path(BaseModel):
    """A subgraph: an explanation path or a neighborhood."""

    nodes: list[Node]
    edges: list[Edge]


class Reason(BaseModel):
    """An explanation of a recommended item."""

    kind: str
    text: str
    path: Path


class ScoredItem(BaseModel):
    """An item with its score and display fields."""

    id: str
    score: float
    title: str | None
    categories: list[str] = []
    authors: list[str] = []
    published_at: datetime | None = None
    attributes: dict[str, Any] = {}
    reasons: list[Reason] = Field(default=[], description="Present with `explain`; strongest first.")


class ModelResponse(BaseModel):
    """The model version that produced a response. Null for a graph query."""

    model: str | None
    version: int | None


class ItemList(ModelResponse):
    """A page of items."""

    items: list[ScoredItem] = Field(description="Best first.")
    fallback: bool = Field(default=False, description="Whether the list is a non-personalized fallback.")
    note: str | None = Field(default=None, description="Why the list is a fallback, short or empty.")
    unknown_references: list[str] = []


class RankedItem(ScoredItem):
    """A ranked candidate."""

    seen: bool | None = Field(description="Null for a `user` if the key lacks the scope users.")
    expired: bool
    unknown: bool = Field(description="The model cannot score it, so it comes last.")


class Ranking(ModelResponse):
    """The given candidates, in ranking order."""

    items: list[RankedItem] = Field(description="Best first.")
    dropped: list[str] = Field(
        description="The items that are hidden, deleted or excluded by the request's options."
    )
    fallback: bool
    note: str | None = None


class ScoredUser(BaseModel):
    """A similar user."""

    id: str
    score: float
    shared: int = Field(description="Liked items in common, within the sample.")


class UserList(BaseModel):
    """Users, most similar first."""

    users: list[ScoredUser]


class PastEvent(BaseModel):
    """A stored event."""

    item: str
    title: str | None
    type: str
    weight: float | None
    at: datetime | None
    strength: float = Field(description="The feedback strength: 1 for a click, negative for a dislike.")


class History(BaseModel):
    """A user's latest events, and the total event count."""

    events: list[PastEvent] = Field(description="Latest first.")
    total: int


class ScoredEntity(BaseModel):
    """A related entity."""

    id: str
    name: str | None
    score: float


class EntityList(ModelResponse):
    """Entities, best first."""

    entities: list[ScoredEntity]


class ScoredPhrase(BaseModel):
    """A keyphrase."""

    text: str
    score: float


class PhraseList(ModelResponse):
    """Keyphrases, best first."""

    keyphrases: list[ScoredPhrase]


class StoredItem(BaseModel):
    """An item's stored fields and attributes."""

    model_config = ConfigDict(extra="allow")

    id: str
    placeholder: bool


class Written(BaseModel):
    """The result of writing events or impressions."""

    created: int
    duplicates: int
    placeholders: list[str] = Field(description="Ids without an item record. They are never served.")
    erased: int = Field(default=0, description="The number skipped because their users are erased.")


class Erasure(BaseModel):
    """The result of erasing a user."""

    known: bool = Field(description="Whether the catalog had the user.")


class ItemsWritten(BaseModel):
    """The result of writing items."""

    ids: list[str] = Field(description="The distinct ids written. An existing paper keeps its id.")


class ModelResult(BaseModel):
    """The training outcome of one model."""

    model: str
    state: Literal["live", "held", "skipped", "failed"]
    reason: str | None = None
    version: int | None = None
    judged_on: str | None = None
    metrics: dict[str, float] = {}
    baseline: dict[str, float] = Field(
        default={}, description="The metrics of the popularity baseline on the same holdout."
    )


class Job(BaseModel):
    """A background job."""

    id: str
    catalog: str
    kind: Literal["train", "purge", "drop", "import"]
    trigger: Literal["request", "schedule", "events"]
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    model: str | None = None
    settings: dict[str, Any]
    stage: str
    progress: float
    figures: dict[str, float] = {}
    curves: dict[str, list[dict[str, float]]] = Field(
        default={}, description="Each model's metrics during training."
    )
    attempts: int
    results: list[ModelResult]
    error: str | None = None
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None


class JobList(BaseModel):
    """Jobs, newest first."""

    jobs: list[Job]


class Version(BaseModel):
    """A trained version of a model."""

    model: str
    version: int
    state: Literal["live", "kept", "held", "writing", "pruned"]
    reason: str | None = Field(description="Why it was not promoted.")
    rollback_target: bool = Field(description="Whether a rollback would make it live.")
    created_at: datetime
    job: str
    judged_on: str
    metrics: dict[str, float]
    baseline: dict[str, float]
    sizes: dict[str, int] = Field(description="The sizes of its training data, and of its weights in bytes.")
    asked: dict[str, Any] = Field(description="The requested settings.")
    settings: dict[str, Any] = Field(description="All settings, including those selected on validation data.")
    property: str
    dimension: int


class VersionList(BaseModel):
    """Versions, newest first."""

    versions: list[Version]


class Key(BaseModel):
    """An API key, without its secret."""

    id: str
    name: str
    scopes: list[str]
    catalogs: list[str] | None
    rate: int | None
    created_at: datetime
    revoked_at: datetime | None


class CreatedKey(Key):
    """A new API key, with its secret."""

    key: str


class KeyList(BaseModel):
    """API keys."""

    keys: list[Key]


class Rights(BaseModel):
    """The permissions of an API key."""

    scopes: list[str]
    catalogs: list[str] | None = Field(description="Null for all catalogs.")


class Examples(BaseModel):
    """Sample user ids and items."""

    users: list[str]
    items: list[Node]


class Point(BaseModel):
    """An item's projected position."""

    id: str
    title: str | None
    category: str | None
    x: float = Field(description="Between 0 and 1, like `y`. Only distances between points are meaningful.")
    y: float


class Map(ModelResponse):
    """A two-dimensional projection of item vectors."""

    points: list[Point]
    total: int = Field(description="The number of items that have a vector.")


class Table(BaseModel):
    """The result of a Cypher query."""

    columns: list[str]
    rows: list[list[Any]]
    truncated: bool


class Recipes(BaseModel):
    """The Cypher text of each recipe, by name."""

    recipes: dict[str, str]


class ModelSchemas(BaseModel):
    """The JSON Schema of each model's settings, by model name."""

    models: dict[str, dict[str, Any]]


class LiveModel(BaseModel):
    """The live version of a model."""

    name: str
    version: int
    property: str
    dimension: int
    indexed: bool = Field(description="Its vectors are on the nodes, under `property`, with an index.")
    abilities: list[str]
    judged_on: str
    settings: dict[str, Any]
    metrics: dict[str, float]
    baseline: dict[str, float]


class CatalogSummary(BaseModel):
    """A catalog's settings, sizes and live models."""

    name: str
    language: str
    time_zone: str
    news: bool
    transitions: bool
    event_weights: dict[str, float]
    settings: Policy
    sizes: dict[str, int]
    attributes: dict[str, str]
    models: list[LiveModel]
    incomplete_loads: list[str]


class CatalogNames(BaseModel):
    """Catalog names."""

    catalogs: list[str]
