"""Request schemas of the read-only routes: recommendation, ranking, similarity and search."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import AliasChoices, Field, model_validator

from edgewise.schemas.limits import MAX_K, MAX_OFFSET
from edgewise.schemas.requests import Id, Ids, StrictModel, Text, Texts

Expression = Annotated[str, Field(max_length=50_000)]


class TopKParameters(StrictModel):
    """The number of results."""

    k: int = Field(default=10, ge=1, le=MAX_K)


class RankingParameters(StrictModel):
    """Filtering, reranking and explanation options."""

    filter: Expression = Field(
        default="", description="A condition on item fields, such as `category = Drama and year >= 1990`."
    )
    exclude: Ids = Field(default_factory=list, description="Ids of items to exclude.")
    boost: list[Expression] = Field(
        default_factory=list, max_length=20, description="Entries `FILTER:FACTOR`."
    )
    cap: list[Expression] = Field(
        default_factory=list,
        max_length=20,
        description="Entries `FIELD:COUNT`: the maximum item count per value.",
    )
    diversity: float = Field(
        default=0, ge=0, le=1, description="The strength of diversification, from 0 to 1."
    )
    at: datetime | None = Field(
        default=None, description="The reference time for item ages. Later events are ignored."
    )
    explain: bool = Field(default=False, description="Adds `reasons` to each item.")


class PageParameters(RankingParameters, TopKParameters):
    """Ranking options for one page of a list."""

    offset: int = Field(default=0, ge=0, le=MAX_OFFSET, description="The number of items to skip.")
    allow: Ids = Field(default_factory=list, description="If present, the ids of the only items to return.")


class UserParameters(StrictModel):
    """The user or anonymous session to score for, and the model."""

    user: Id | None = None
    history: Ids = Field(
        default_factory=list,
        description="Item ids, oldest first. They are merged with the user's stored history.",
    )
    model: str | None = None

    @model_validator(mode="after")
    def _require_user_or_history(self) -> Self:
        if self.user is None and "history" not in self.model_fields_set:
            raise ValueError("At least one of `user` and `history` is required")
        return self


class RecommendationQuery(PageParameters, UserParameters):
    """A request for recommendations from the whole catalog."""

    include_seen: bool = Field(default=False, description="Includes seen items, except disliked ones.")


class RankQuery(RankingParameters, UserParameters):
    """A request to order the given candidates."""

    items: Ids


class RelatedItemsQuery(PageParameters):
    """A request for the items related to one item."""

    item: Id


class SimilarItemsQuery(RelatedItemsQuery):
    """A request for the items that a model finds most similar to one item."""

    model: str | None = None
    exclude_linked: bool = Field(
        default=False, description="Excludes the papers that it cites or is cited by."
    )


class CooccurrenceQuery(RelatedItemsQuery):
    """A request for the items that share users with one item."""

    type: Id | None = Field(default=None, description="Counts only events of this type, such as `purchase`.")


class SearchQuery(PageParameters):
    """A text search."""

    q: str = Field(max_length=10_000)


class KeyphraseItemsQuery(PageParameters):
    """A request for the items that have a keyphrase."""

    phrase: str = Field(max_length=1000)


class MapQuery(StrictModel):
    """A request for a projection of item vectors."""

    model: str | None = Field(default=None, description="Default: the best model that is `indexed`.")


class ItemQuery(TopKParameters):
    """A top-k request about one item."""

    item: Id


class UserIdQuery(TopKParameters):
    """A top-k request about one user."""

    user: Id


class EntityQuery(TopKParameters):
    """A top-k request about one entity."""

    entity: Id


class DocumentQuery(TopKParameters):
    """A top-k request about a document that is not in the catalog."""

    title: Text = ""
    text: Text = Field(default="", validation_alias=AliasChoices("text", "abstract"))
    authors: Texts = Field(default_factory=list)


class SuggestionQuery(PageParameters, DocumentQuery):
    """A request for the items that a draft should cite."""

    references: Ids = Field(default_factory=list)
    model: str | None = None
