"""Routes that give the console an overview of a catalog."""

from edgewise.api.api_services import ApiServices
from edgewise.api.routing import CATALOG_PATH, declare_route
from edgewise.schemas import queries, responses
from edgewise.serving import exploration
from edgewise.serving.results import Examples, ItemMap
from edgewise.storage.registry.keys import ApiKey


@declare_route("GET", f"{CATALOG_PATH}/examples", "get_examples", responses.Examples, scope="read")
def get_examples(services: ApiServices, key: ApiKey, catalog_name: str) -> Examples:
    """Get sample items and, if the key has the scope users, sample user ids."""
    return exploration.get_examples(services.context, catalog_name, include_users=key.has_scope("users"))


@declare_route("GET", f"{CATALOG_PATH}/map", "get_map", responses.Map, scope="read")
def get_item_map(services: ApiServices, catalog_name: str, query: queries.MapQuery) -> ItemMap:
    """Get a two-dimensional projection of the vectors of the most popular items."""
    return exploration.build_item_map(services.context, catalog_name, query.model)
