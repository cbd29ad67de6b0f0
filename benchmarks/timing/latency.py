"""Times each kind of request from one HTTP client, and the most common one through the other interfaces."""

import json
import random
from collections.abc import Iterator
from functools import partial
from http.client import HTTPConnection
from itertools import cycle, islice
from statistics import mean
from typing import Any
from urllib.parse import urlencode, urlsplit

from edgewise import Client
from edgewise.data import FloatArray
from edgewise.scoring.scorer import score_with_fallback
from edgewise.serving.context import ServingContext
from edgewise.serving.ordering import rank_by_score
from edgewise.serving.user_context import load_user_context
from edgewise.storage.connection import GraphStore, load_query
from timing.measurements import (
    BenchmarkCase,
    Measurement,
    Operation,
    measure_driver_import_ms,
    measure_median_ms,
    measure_seconds,
)

_MAX_REPEAT_COUNT = 60
_RECALL_SAMPLE_SIZE = 200
_YEAR_PERCENTILE_QUERY = """MATCH (item:Item {catalog: $catalog}) WHERE item.id IS NOT NULL
RETURN percentileDisc(item.year, $fraction)"""


class RequestSender:
    """Sends requests with `http.client`, whose overhead is negligible, each time for another user or item.

    Attributes:
        user_ids: By descending degree, as is `item_ids`.
        query_kind: `user` if the catalog has users, else `item`. It selects the default request.
    """

    def __init__(self, case: BenchmarkCase) -> None:
        self.case = case
        self.rng = random.Random(0)
        self.user_ids = case.list_ids_by_degree("User")
        self.item_ids = case.list_ids_by_degree("Item")
        self.query_kind = "user" if self.user_ids else "item"
        self.default_request_name = "Recommend" if self.user_ids else "Similar"
        self._user_cycle = cycle(self.rng.sample(self.user_ids, len(self.user_ids)))
        self._item_cycle = cycle(self.rng.sample(self.item_ids, len(self.item_ids)))
        self._connection = HTTPConnection(urlsplit(case.stack.settings.url).netloc)
        self._headers = {"Authorization": f"Bearer {case.stack.settings.api_key}"}

    def send_request(self, method: str, route: str, body: object = None) -> dict[str, Any]:
        """Return the JSON response. A relative `route` is under the catalog's path."""
        path = route if route.startswith("/") else f"/v1/catalogs/{self.case.catalog_name}/{route}"
        self._connection.request(method, path, body and json.dumps(body), self._headers)
        response = self._connection.getresponse()
        if response.status != 200:
            raise SystemExit(f"{path}: {response.read().decode()}")
        return json.load(response)

    def get(self, route: str, **query: object) -> dict[str, Any]:
        """Send a GET request with `query` as its query string."""
        return self.send_request("GET", f"{route}?{urlencode(query, doseq=True)}")

    def get_default_list(self, **options: object) -> dict[str, Any]:
        """Request recommendations for the next user or, without users, items similar to the next item."""
        route = "recommendations" if self.user_ids else "similar"
        return self.get(route, **{self.query_kind: self.sample_query_id()}, **options)

    def get_similar_items(self, **options: object) -> dict[str, Any]:
        """Request the items that are similar to the next item."""
        return self.get("similar", item=self.sample_item_id(), **options)

    def post_click(self, user_id: str) -> None:
        """Post an event of `user_id` on the next item."""
        self.send_request("POST", "events", {"events": [{"user": user_id, "item": self.sample_item_id()}]})

    def sample_user_id(self) -> str:
        """Return the next id of a shuffled cycle over all users."""
        return next(self._user_cycle)

    def sample_item_id(self) -> str:
        """Return the next id of a shuffled cycle over all items."""
        return next(self._item_cycle)

    def sample_item_ids(self, count: int) -> list[str]:
        """Return the next `count` item ids."""
        return list(islice(self._item_cycle, count))

    def sample_query_id(self) -> str:
        """Return the next user id or, in a catalog without users, the next item id."""
        return self.sample_user_id() if self.user_ids else self.sample_item_id()


def measure_warm_ms(operation: Operation, setup: Operation | None = None) -> float:
    """Return the median duration after an equally long warm-up. A slow operation is repeated less often."""
    operation()
    repeat_count = max(5, min(_MAX_REPEAT_COUNT, int(3 / measure_seconds(operation))))
    measure_median_ms(operation, setup, repeat_count)
    return measure_median_ms(operation, setup, repeat_count)


def _build_user_requests(sender: RequestSender, models: list[str]) -> dict[str, Operation]:
    def rank_items() -> object:
        body = {"user": sender.sample_user_id(), "items": sender.sample_item_ids(50)}
        return sender.send_request("POST", "rank", body)

    median_user_id = sender.user_ids[len(sender.user_ids) // 2]
    # Any ranking option bypasses the ranking cache.
    get_uncached = partial(sender.get_default_list, exclude="none")
    return {
        "Recommend, cached": partial(sender.get, "recommendations", user=median_user_id),
        "Recommend": get_uncached,
        **{f"Recommend by `{model}`": partial(get_uncached, model=model) for model in models},
        "Recommend for an anonymous history": lambda: sender.get(
            "recommendations", history=sender.sample_item_ids(10)
        ),
        "Rank 50 items": rank_items,
        "Together": lambda: sender.get("together", item=sender.sample_item_id()),
        "Similar users": lambda: sender.get("users/similar", user=sender.sample_user_id()),
    }


def _build_requests(sender: RequestSender, models: list[str]) -> dict[str, Operation]:
    """Return, by name, each request that applies to the catalog."""
    case = sender.case
    requests = _build_user_requests(sender, models) if sender.user_ids else {}
    requests["Similar"] = sender.get_similar_items
    for model in models:
        requests[f"Similar by `{model}`"] = partial(sender.get_similar_items, model=model)
    requests["With explanations"] = partial(sender.get_default_list, explain=True)
    requests["With diversity"] = partial(sender.get_default_list, diversity=0.5)
    if "year" in case.catalog_summary["attributes"]:
        rare_year, common_year = (
            case.stack.bolt.run(
                _YEAR_PERCENTILE_QUERY, catalog=case.catalog_name, fraction=fraction
            ).single()[0]
            for fraction in (0.002, 0.3)
        )
        requests["With a common filter"] = partial(sender.get_default_list, filter=f"year <= {common_year}")
        requests["With a rare filter"] = partial(sender.get_default_list, filter=f"year <= {rare_year}")
        requests["With a boost"] = partial(sender.get_default_list, boost=f"year <= {common_year}:3")
    items = [sender.get("items", id=item_id) for item_id in sender.sample_item_ids(50)]
    if titles := [item["title"] for item in items if item.get("title")]:
        requests["Search"] = lambda: sender.get("search", q=" ".join(sender.rng.choice(titles).split()[:3]))
    return requests


def _measure_hubs(sender: RequestSender, medians: dict[str, float]) -> Iterator[Measurement]:
    """Yield the latency for the item and the user with the most edges, beside that of random ones."""
    for name, route in ("Similar", "similar"), ("Together", "together"):
        if name in medians:
            latency_ms = measure_warm_ms(partial(sender.get, route, item=sender.item_ids[0]))
            yield Measurement(f"{name}, busiest item", latency_ms, "ms", "any item", medians[name])
    if not sender.user_ids:
        return
    busiest_user_id = last_user_id = sender.user_ids[0]

    def post_click(user_id: str) -> None:
        nonlocal last_user_id
        last_user_id = user_id
        sender.post_click(user_id)

    def get_recommendations(**options: object) -> object:
        return sender.get("recommendations", user=last_user_id, **options)

    first_ms = 1000 * measure_seconds(get_recommendations)
    yield Measurement(
        "Recommend, busiest user, first request", first_ms, "ms", "any user", medians["Recommend"]
    )
    warm_ms = measure_warm_ms(partial(get_recommendations, exclude="none"))
    yield Measurement("Recommend, busiest user", warm_ms, "ms", "any user", medians["Recommend"])
    busiest_ms = measure_warm_ms(get_recommendations, partial(post_click, busiest_user_id))
    any_user_ms = measure_warm_ms(get_recommendations, lambda: post_click(sender.sample_user_id()))
    yield Measurement("Recommend, busiest user, after an event", busiest_ms, "ms", "any user", any_user_ms)


def _measure_index_recall(sender: RequestSender, model: str) -> Iterator[Measurement]:
    """Yield the fraction of the exact top 10 that the API returns, if `model` has an IVF index."""
    with GraphStore(sender.case.stack.settings) as store:
        context = ServingContext(store)
        catalog = context.get_catalog(sender.case.catalog_name)
        artifact = context.get_artifact(catalog, catalog.versions[model])
        if artifact.ivf_index is None:
            return

        def compute_recall(response: dict[str, Any], scores: FloatArray, excluded_ids: list[str]) -> float:
            ranking = rank_by_score(artifact, scores, excluded_ids)(None)
            exact_ids = {item_id for item_id, _ in islice(ranking, 10)}
            return len(exact_ids.intersection(item["id"] for item in response["items"])) / 10

        def compute_user_recall(user_id: str) -> float:
            user = load_user_context(context, catalog.name, user_id)
            query = user.build_query(artifact.items, None)
            (scores,), _ = score_with_fallback(artifact.scorer, artifact.popularity, [query])
            response = sender.get("recommendations", user=user_id, model=model)
            return compute_recall(response, scores, user.get_item_ids(user.feedback.seen))

        def compute_item_recall(item_id: str) -> float:
            (scores,) = artifact.scorer.score_similar_items(artifact.items.get_indices([item_id]))
            return compute_recall(sender.get("similar", item=item_id, model=model), scores, [item_id])

        if sender.user_ids:
            user_recall = mean(
                compute_user_recall(sender.sample_user_id()) for _ in range(_RECALL_SAMPLE_SIZE)
            )
            yield Measurement("IVF recall@10, users", user_recall, "fraction")
        item_recall = mean(
            compute_item_recall(item_id)
            for item_id in sender.sample_item_ids(_RECALL_SAMPLE_SIZE)
            if artifact.scorable_items[artifact.items.index_by_id[item_id]]
        )
        yield Measurement("IVF recall@10, items", item_recall, "fraction")


def _measure_other_interfaces(
    sender: RequestSender, medians: dict[str, float], models: list[str]
) -> Iterator[Measurement]:
    """Yield the latency of the default request through the Python client, the CLI and a Cypher recipe."""
    stack = sender.case.stack
    catalog_name = sender.case.catalog_name
    request_name = sender.default_request_name
    with Client(stack.settings.url, stack.settings.api_key) as client:
        method = getattr(client.catalog(catalog_name), request_name.lower())
        client_ms = measure_warm_ms(lambda: method(sender.sample_query_id(), exclude=["none"]))
    yield Measurement("Python client", client_ms, "ms", "HTTP", medians[request_name])

    command = request_name.lower(), catalog_name, f"--{sender.query_kind}"
    cli_ms = measure_median_ms(lambda: stack.run(*command, sender.sample_query_id()), repeat_count=7)
    yield Measurement("CLI", cli_ms, "ms", "`import neo4j`", measure_driver_import_ms())
    if not models:
        return
    recipe = "recommend" if sender.user_ids else "nearest_items"

    def sample_parameters() -> dict[str, str]:
        return {"catalog": catalog_name, "model": models[0], sender.query_kind: sender.sample_query_id()}

    bolt_ms = measure_warm_ms(
        lambda: stack.bolt.run(load_query(f"recipes/{recipe}"), sample_parameters()).values()
    )
    yield Measurement(
        "Cypher recipe over Bolt", bolt_ms, "ms", "HTTP", medians[f"{request_name} by `{models[0]}`"]
    )
    http_ms = measure_warm_ms(
        lambda: sender.send_request(
            "POST", "/v1/cypher", {"query": recipe, "parameters": sample_parameters()}
        )
    )
    yield Measurement("Cypher recipe over HTTP", http_ms, "ms", "Bolt", bolt_ms)


def _measure_after_title_change(sender: RequestSender, request: Operation) -> float:
    item = sender.get("items", id=sender.sample_item_id())

    def change_title() -> None:
        item["title"] += " II"
        sender.send_request(
            "PATCH", "items?wait=true", {"items": [{"id": item["id"], "title": item["title"]}]}
        )

    return measure_median_ms(request, change_title, repeat_count=3)


def measure_latency(case: BenchmarkCase) -> Iterator[Measurement]:
    """Yield the median latency of each request, beside that of an empty request and two empty queries."""
    sender = RequestSender(case)
    models = [
        version["name"] for version in case.catalog_summary["models"] if version["name"] in ("bigi", "voprec")
    ]
    requests = _build_requests(sender, models)

    def send_empty_requests() -> None:
        sender.send_request("GET", "/healthz")
        for _ in range(2):
            case.stack.bolt.run("RETURN 1").consume()

    # The first pass warms up Neo4j's JIT compiler.
    for request in [send_empty_requests, *requests.values()]:
        measure_warm_ms(request)
    baseline_ms = measure_warm_ms(send_empty_requests)
    medians = {}
    for name, request in requests.items():
        medians[name] = measure_warm_ms(request)
        yield Measurement(name, medians[name], "ms", "empty request", baseline_ms)
    for model in models:
        yield from _measure_index_recall(sender, model)
    yield from _measure_other_interfaces(sender, medians, models)
    yield from _measure_hubs(sender, medians)
    if "Search" in medians:
        name = sender.default_request_name
        latency_ms = _measure_after_title_change(sender, requests[name])
        yield Measurement(
            "First request after a title change", latency_ms, "ms", "any request", medians[name]
        )
