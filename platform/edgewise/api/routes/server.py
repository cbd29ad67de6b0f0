"""Server-wide routes: Cypher queries, model schemas, health checks and metrics."""

from flask import Response
from prometheus_client import CONTENT_TYPE_LATEST

from edgewise.api import metrics
from edgewise.api.api_services import ApiServices
from edgewise.api.routing import declare_route
from edgewise.errors import Unavailable
from edgewise.schemas import requests, responses
from edgewise.storage.registry import jobs
from edgewise.storage.registry.keys import ApiKey
from edgewise.storage.user_queries import unrestricted


@declare_route(
    "POST", "/v1/cypher", "post_cypher", responses.Table, scope="admin", requires_all_catalogs=True
)
def run_cypher(services: ApiServices, body: requests.Cypher) -> Response:
    """Run a read-only Cypher query, or a recipe by name."""
    return Response(
        services.cypher_sandbox.run_query(body.query, body.parameters), content_type="application/json"
    )


@declare_route("GET", "/v1/cypher/recipes", "list_recipes", responses.Recipes, scope="read")
def list_recipes(services: ApiServices) -> object:
    """List the recipes with their Cypher text."""
    return {"recipes": {name: unrestricted.resolve_recipe(name) for name in unrestricted.list_recipes()}}


@declare_route("GET", "/v1/models", "list_models", responses.ModelSchemas, scope="read")
def list_models(services: ApiServices) -> object:
    """List the models with the JSON Schema of their settings."""
    return {"models": jobs.get_trainer_schemas(services.store)}


@declare_route("GET", "/healthz", "healthz", responses.Health, scope=None)
def check_liveness(services: ApiServices) -> object:
    """Check that the API process is running."""
    return {"status": "ok"}


@declare_route("GET", "/readyz", "readyz", responses.Health, scope=None)
def check_readiness(services: ApiServices) -> object:
    """Check that Neo4j and the broker are reachable, and that a worker has registered its models."""
    if not jobs.get_trainer_schemas(services.store):
        raise Unavailable("No worker has started yet.")
    services.queue.ping()
    return {"status": "ok"}


@declare_route("GET", "/metrics", "get_metrics", None, scope="metrics")
def get_metrics(services: ApiServices, key: ApiKey) -> Response:
    """Get the metrics in the Prometheus text format."""
    return Response(metrics.render_metrics(services.store, key), content_type=CONTENT_TYPE_LATEST)
