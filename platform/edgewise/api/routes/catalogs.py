"""Routes that list, describe, configure and drop catalogs."""

from edgewise.api.api_services import ApiServices
from edgewise.api.routes.jobs import format_job
from edgewise.api.routing import CATALOG_PATH, declare_route
from edgewise.schemas import requests, responses
from edgewise.services import catalogs
from edgewise.storage.registry.catalogs import get_catalog_summary, list_catalog_names
from edgewise.storage.registry.keys import ApiKey


@declare_route("GET", "/v1/catalogs", "list_catalogs", responses.CatalogNames, scope="read")
def list_catalogs(services: ApiServices, key: ApiKey) -> object:
    """List the names of the catalogs that the key may access."""
    return {"catalogs": list(filter(key.can_access_catalog, list_catalog_names(services.store)))}


@declare_route("GET", CATALOG_PATH, "get_catalog", responses.CatalogSummary, scope="read")
def get_catalog(services: ApiServices, catalog_name: str) -> object:
    """Get a catalog's settings, sizes and live models."""
    return get_catalog_summary(services.store, catalog_name)


@declare_route("PUT", CATALOG_PATH, "put_catalog", responses.CatalogSummary, scope="admin")
def configure_catalog(services: ApiServices, catalog_name: str, body: requests.CatalogSettings) -> object:
    """Create a catalog or change the given settings. Null restores a setting's default."""
    catalogs.configure_catalog(services.store, catalog_name, body)
    return get_catalog(services, catalog_name)


@declare_route("DELETE", CATALOG_PATH, "drop_catalog", responses.Job, scope="admin", status=202)
def drop_catalog(services: ApiServices, catalog_name: str) -> object:
    """Stop serving a catalog immediately, and delete its data in a background job."""
    return format_job(catalogs.drop_catalog(services.store, services.queue, catalog_name))
