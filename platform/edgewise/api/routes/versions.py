"""Routes that list and manage model versions. Each responds with the resulting version list."""

from edgewise.api.api_services import ApiServices
from edgewise.api.routing import CATALOG_PATH, declare_route
from edgewise.schemas import requests, responses
from edgewise.services import versions
from edgewise.storage.registry import promotion

_VERSIONS_PATH = f"{CATALOG_PATH}/versions"


@declare_route("GET", _VERSIONS_PATH, "list_versions", responses.VersionList, scope="read")
def list_versions(services: ApiServices, catalog_name: str, query: requests.ModelFilter) -> object:
    """List each version's state, metrics, settings and training data size, newest first."""
    return _build_version_list(services, catalog_name, query.model)


@declare_route("POST", f"{_VERSIONS_PATH}/promote", "promote_version", responses.VersionList, scope="admin")
def promote_version(services: ApiServices, catalog_name: str, body: requests.Promotion) -> object:
    """Make a kept or held version live."""
    versions.promote_version(services.store, services.queue, catalog_name, body)
    return _build_version_list(services, catalog_name, body.model)


@declare_route("POST", f"{_VERSIONS_PATH}/rollback", "roll_back", responses.VersionList, scope="admin")
def roll_back_version(services: ApiServices, catalog_name: str, body: requests.VersionChange) -> object:
    """Make the previously live version live again."""
    versions.roll_back_version(services.store, services.queue, catalog_name, body)
    return _build_version_list(services, catalog_name, body.model)


@declare_route("POST", f"{_VERSIONS_PATH}/withdraw", "withdraw_model", responses.VersionList, scope="admin")
def withdraw_model(services: ApiServices, catalog_name: str, body: requests.VersionChange) -> object:
    """Stop serving and retraining a model, and keep its versions."""
    promotion.withdraw_model(services.store, catalog_name, body.model, body.expected_version)
    return _build_version_list(services, catalog_name, body.model)


@declare_route("POST", f"{_VERSIONS_PATH}/prune", "prune_versions", responses.VersionList, scope="admin")
def prune_versions(services: ApiServices, catalog_name: str, body: requests.ModelFilter) -> object:
    """Delete the vectors, index and weights of every version that is not live."""
    promotion.prune_versions(services.store, catalog_name, body.model, kept_count=1)
    return _build_version_list(services, catalog_name, body.model)


def _build_version_list(services: ApiServices, catalog_name: str, model_name: str | None) -> object:
    catalog = services.context.get_catalog(catalog_name)
    records = promotion.list_versions(services.store, catalog.name, model_name)
    return {
        "versions": [
            {field: record.get(field) for field in responses.Version.model_fields} for record in records
        ]
    }
