"""The read-only catalog methods of the typed client."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import Any, TypedDict, Unpack

import polars as pl

from edgewise.client.frames import TIMESTAMP_DTYPE, build_item_frame, build_typed_frame
from edgewise.client.records import Id, build_record
from edgewise.client.transport import Transport
from edgewise.schemas.responses import CatalogSummary, Examples, Path, Version


class RerankingOptions(TypedDict, total=False):
    """Keyword arguments that filter and reorder a ranked list.

    Attributes:
        filter: A filter expression, such as `category = Drama and year >= 1990`.
        exclude: The ids of items to exclude.
        boost: Score multipliers, each as `FILTER:FACTOR`.
        cap: Limits on the number of items per field value, each as `FIELD:COUNT`.
        diversity: The strength of diversification, in [0, 1].
        at: The reference time for item ages. Later events are ignored.
        explain: Whether to fill the `reasons` column.
    """

    filter: str
    exclude: Iterable[Id]
    boost: Sequence[str]
    cap: Sequence[str]
    diversity: float
    at: datetime
    explain: bool


class ListOptions(RerankingOptions, total=False):
    """Keyword arguments of the methods that retrieve items.

    Attributes:
        k: The maximum number of items.
        offset: The number of items to skip, for pagination.
        allow: The ids of the only items that may be returned.
    """

    k: int
    offset: int
    allow: Iterable[Id]


class CatalogQueries:
    """Read-only access to one catalog.

    Item lists are data frames in rank order. `model=None` selects the best model that supports the request.

    Attributes:
        name: The name of the catalog.
    """

    def __init__(self, transport: Transport, name: str) -> None:
        self.name = name
        self._transport = transport
        self._send_request = partial(transport.send_catalog_request, name)

    def _send_get(self, route: str, **query: Any) -> Any:
        return self._send_request("GET", route, **build_record(query))

    def _send_post(self, route: str, **body: Any) -> Any:
        return self._send_request("POST", route, build_record(body))

    def summary(self) -> CatalogSummary:
        """Return the catalog's settings, sizes and live models."""
        return CatalogSummary(**self._send_get(""))

    def examples(self) -> Examples:
        """Return a few users and items for example requests."""
        return Examples(**self._send_get("/examples"))

    def recommend(
        self,
        user: Id | None = None,
        *,
        history: Iterable[Id] | None = None,
        model: str | None = None,
        include_seen: bool = False,
        **options: Unpack[ListOptions],
    ) -> pl.DataFrame:
        """Recommend items for a user, a history or both.

        Args:
            user: The id of a user, whose stored history is used.
            history: Item ids, oldest first, which extend the stored history.
            model: The name of the model.
            include_seen: Whether to include items that the user has seen, except disliked ones.
            **options: See `ListOptions`.
        """
        response = self._send_post(
            "/recommendations", user=user, history=history, model=model, include_seen=include_seen, **options
        )
        return build_item_frame(response)

    def rank(
        self,
        items: Iterable[Id],
        user: Id | None = None,
        *,
        history: Iterable[Id] | None = None,
        model: str | None = None,
        **options: Unpack[RerankingOptions],
    ) -> pl.DataFrame:
        """Rank the candidates `items` for a user, a history or both.

        Returns:
            The candidates, except those that are hidden or removed by `options`, with the additional Boolean
            columns `seen`, `expired` and `unknown`.
        """
        response = self._send_post("/rank", items=items, user=user, history=history, model=model, **options)
        return build_item_frame(response, seen=bool, expired=bool, unknown=bool)

    def similar(
        self,
        item: Id,
        *,
        model: str | None = None,
        exclude_linked: bool = False,
        **options: Unpack[ListOptions],
    ) -> pl.DataFrame:
        """Return the items most similar to `item`. `exclude_linked` omits papers that cite it or that it cites."""
        response = self._send_get(
            "/similar", item=item, model=model, exclude_linked=exclude_linked, **options
        )
        return build_item_frame(response)

    def together(self, item: Id, *, type: str | None = None, **options: Unpack[ListOptions]) -> pl.DataFrame:
        """Return the items that co-occur with `item` in user histories, optionally for one event `type`."""
        return build_item_frame(self._send_get("/together", item=item, type=type, **options))

    def read_next(self, item: Id, **options: Unpack[ListOptions]) -> pl.DataFrame:
        """Return the items that most often directly follow `item` in user histories."""
        return build_item_frame(self._send_get("/next", item=item, **options))

    def search(self, query: str, **options: Unpack[ListOptions]) -> pl.DataFrame:
        """Return the items that match a text query."""
        return build_item_frame(self._send_get("/search", q=query, **options))

    def suggest(
        self,
        title: str = "",
        text: str = "",
        *,
        references: Iterable[Id] = (),
        model: str | None = None,
        **options: Unpack[ListOptions],
    ) -> pl.DataFrame:
        """Recommend citations for a manuscript, given its title, text and existing `references`."""
        response = self._send_post(
            "/suggestions", title=title, text=text, references=references, model=model, **options
        )
        return build_item_frame(response)

    def keyphrases(self, item: Id, *, k: int = 10) -> pl.DataFrame:
        """Return the top `k` keyphrases of an item, with the columns `text` and `score`."""
        response = self._send_get("/keyphrases", item=item, k=k)
        return build_typed_frame(response["keyphrases"], text=str, score=float)

    def extract_keyphrases(self, title: str = "", text: str = "", *, k: int = 10) -> pl.DataFrame:
        """Return the top `k` keyphrases of any document, with the columns `text` and `score`."""
        response = self._send_post("/keyphrases", title=title, text=text, k=k)
        return build_typed_frame(response["keyphrases"], text=str, score=float)

    def with_keyphrase(self, phrase: str, **options: Unpack[ListOptions]) -> pl.DataFrame:
        """Return the items that have the keyphrase `phrase`."""
        return build_item_frame(self._send_get("/keyphrases/items", phrase=phrase, **options))

    def history(self, user: Id, *, k: int = 100) -> pl.DataFrame:
        """Return the `k` most recent events of a user, newest first."""
        events = self._send_get("/users/history", user=user, k=k)["events"]
        return build_typed_frame(
            events, item=str, title=str, type=str, weight=float, at=TIMESTAMP_DTYPE, strength=float
        )

    def similar_users(self, user: Id, *, k: int = 10) -> pl.DataFrame:
        """Return the `k` users most similar to `user`, with the columns `id`, `score` and `shared`."""
        response = self._send_get("/users/similar", user=user, k=k)
        return build_typed_frame(response["users"], id=str, score=float, shared=int)

    def related_entities(self, entity: str, *, k: int = 10) -> pl.DataFrame:
        """Return the `k` entities most related to `entity`, with the columns `id`, `name` and `score`."""
        response = self._send_get("/entities/related", entity=entity, k=k)
        return build_typed_frame(response["entities"], id=str, name=str, score=float)

    def neighbourhood(self, item: Id, *, k: int = 10) -> Path:
        """Return the subgraph of `item` and up to `k` neighbors of each kind."""
        return Path(**self._send_get("/neighbourhood", item=item, k=k))

    def map(self, model: str | None = None) -> pl.DataFrame:
        """Return a 2D projection of the most popular items' embeddings, in the columns `x` and `y`."""
        response = self._send_get("/map", model=model)
        return build_typed_frame(response["points"], id=str, title=str, category=str, x=float, y=float)

    def item(self, id: Id) -> dict[str, Any]:
        """Return the fields of an item, even if it is hidden or expired."""
        return self._send_get("/items", id=id)

    def versions(self, model: str | None = None) -> list[Version]:
        """Return the versions of `model`, or of all models, newest first."""
        return [Version(**version) for version in self._send_get("/versions", model=model)["versions"]]
