"""Request schemas of the write and administration routes, and the field types that all requests share."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    field_validator,
    model_validator,
)

from edgewise.schemas.catalog_settings import Policy
from edgewise.schemas.limits import (
    CATALOG_NAME_PATTERN,
    DEFAULT_EVENT_TYPE,
    DEFAULT_RATE_LIMIT,
    MAX_ATTRIBUTES,
    MAX_BATCH_SIZE,
    MAX_ID_BYTES,
    MAX_K,
    MAX_TEXT_CHARS,
)
from edgewise.schemas.scopes import Scope


def _validate_id_length(value: str) -> str:
    byte_count = len(value.encode())
    if byte_count > MAX_ID_BYTES:
        raise ValueError(f"An id must have at most {MAX_ID_BYTES} bytes, got {byte_count}")
    return value


def _expand_entity_id(value: object) -> object:
    return value if isinstance(value, dict) else {"id": value}


Id = Annotated[
    str,
    Field(min_length=1),
    BeforeValidator(lambda value: str(value) if type(value) is int else value),
    AfterValidator(_validate_id_length),
]
Ids = Annotated[list[Id], Field(max_length=MAX_BATCH_SIZE)]
Text = Annotated[str, Field(max_length=MAX_TEXT_CHARS)]
Texts = Annotated[list[Text], Field(max_length=MAX_BATCH_SIZE)]
AttributeName = Annotated[str, Field(pattern=r"^[^\x00]{1,200}$")]
Attribute = (
    StrictBool | Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)] | StrictFloat | Text | Texts | None
)


class StrictModel(BaseModel):
    """Rejects unknown fields, so that a misspelled field is not silently ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class WriteHeaders(StrictModel):
    """The headers of an idempotent write."""

    idempotency_key: str | None = Field(
        default=None,
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="Unique for each request. For 24 hours, a retry with it returns the first response.",
    )


class WriteParameters(StrictModel):
    """The query parameters of a write."""

    wait: bool = Field(
        default=False, description="Delays the response until vectors and transitions include the write."
    )


class IdParameters(StrictModel):
    """The id of one item or user."""

    id: Id


class ItemDeletion(IdParameters, WriteParameters):
    """The query parameters of an item deletion."""


class Event(StrictModel):
    """An interaction of a user with an item."""

    id: Id | None = None
    user: Id
    item: Id
    type: Id = DEFAULT_EVENT_TYPE
    weight: float | None = None
    at: datetime | None = None
    impression: Id | None = Field(default=None, description="The impression in which it was clicked.")
    repeat: int | None = Field(
        default=None,
        ge=0,
        le=2**31,
        description="The number of equal events before this one, if a log is split over several requests.",
    )


class Events(StrictModel):
    """A batch of events."""

    events: list[Event] = Field(max_length=MAX_BATCH_SIZE)


class Impression(StrictModel):
    """A list shown to a user, and the items clicked in it."""

    id: Id | None = None
    user: Id
    at: datetime | None = None
    shown: Ids = Field(min_length=1)
    clicked: Ids = []

    @model_validator(mode="after")
    def _require_clicked_items_shown(self) -> Self:
        if unshown_ids := set(self.clicked).difference(self.shown):
            raise ValueError(f"The item {min(unshown_ids)!r} is in `clicked` but not shown")
        return self


class Impressions(StrictModel):
    """A batch of impressions."""

    impressions: list[Impression] = Field(max_length=MAX_BATCH_SIZE)


class Entity(StrictModel):
    """An entity that an item mentions."""

    id: Id
    name: Text | None = None
    surfaces: Texts = Field(default=[], description="Its surface forms in the item's text.")


class Item(BaseModel):
    """An item to write. Any undeclared field is an attribute."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)
    __pydantic_extra__: dict[AttributeName, Attribute] = Field(init=False, max_length=MAX_ATTRIBUTES)

    id: Id
    title: Text | None = None
    text: Text | None = Field(default=None, validation_alias=AliasChoices("text", "abstract"))
    categories: Texts | None = None
    authors: Texts | None = None
    aliases: Ids | None = None
    published_at: datetime | None = None
    expires_at: datetime | None = None
    hidden: bool | None = None
    references: Ids | None = Field(default=None, description="Adds citations, and makes the item a paper.")
    entities: list[Annotated[Entity, BeforeValidator(_expand_entity_id)]] | None = Field(
        default=None,
        max_length=MAX_BATCH_SIZE,
        description="Objects or ids. Default: the entity linker extracts them from the text.",
    )


class Items(StrictModel):
    """A batch of items."""

    items: list[Item] = Field(max_length=MAX_BATCH_SIZE)


class CatalogSettings(StrictModel):
    """Changes to a catalog. Omitted fields stay unchanged."""

    language: str | None = Field(default=None, description="An ISO 639-1 code.")
    time_zone: str | None = Field(default=None, description="An IANA name, for timestamps without a zone.")

    news: bool | None = Field(
        default=None, description="Items are articles with a one-day lifetime. False reverts that."
    )
    transitions: bool | None = Field(
        default=None, description="Count transitions for `/next`. A news catalog does by default."
    )
    settings: dict[str, Any] = Field(
        default={}, description="A JSON merge patch for the `settings` of the catalog summary."
    )

    @field_validator("settings")
    @classmethod
    def _validate_settings(cls, patch: dict[str, Any]) -> dict[str, Any]:
        Policy().apply_patch(patch)
        return patch


class Training(StrictModel):
    """A training request."""

    model: str | None = Field(default=None, description="Default: all models that apply to the data.")
    settings: dict[str, Any] = {}


class JobFilter(StrictModel):
    """The criteria of a job listing."""

    catalog: str | None = None
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"] | None = None
    k: int = Field(default=20, ge=1, le=MAX_K)


class ModelFilter(StrictModel):
    """Selects one model or all models."""

    model: str | None = Field(default=None, description="Default: all models.")


class VersionChange(StrictModel):
    """A change to a model's live version."""

    model: str
    expected_version: int | None = Field(
        default=None, description="The request fails with 409 unless this version is live."
    )


class Promotion(VersionChange):
    """A request to make a version live."""

    version: int


class NewKey(StrictModel):
    """A request to create an API key."""

    name: str = Field(min_length=1, max_length=200)
    scopes: list[Scope] = Field(default=["read"], min_length=1, max_length=len(get_args(Scope)))
    catalogs: list[Annotated[str, Field(pattern=CATALOG_NAME_PATTERN)]] | None = Field(
        default=None, min_length=1, max_length=1000, description="Default: all catalogs."
    )
    rate: int = Field(
        default=DEFAULT_RATE_LIMIT, ge=1, le=10**9, description="The maximum number of requests per minute."
    )


class Cypher(StrictModel):
    """A read-only Cypher query."""

    query: str = Field(max_length=100_000, description="Cypher, or the name of a recipe.")
    parameters: dict[str, Any] = {}
