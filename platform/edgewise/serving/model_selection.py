"""Selects the live model versions that can serve a request."""

from edgewise.errors import Conflict, InvalidInput, NotFound
from edgewise.storage.registry.catalogs import Catalog
from edgewise.storage.registry.model_version import ModelVersion

_CAPABILITY_DESCRIPTIONS = {
    "recommend": "recommend",
    "similar": "find similar items",
    "encode": "encode new text",
    "keyphrases": "extract keyphrases",
    "entities": "find related entities",
}


def list_capable_versions(catalog: Catalog, capability: str) -> list[ModelVersion]:
    """Return the live versions that have `capability`, best first."""
    return catalog.versions_by_capability.get(capability, [])


def select_versions(catalog: Catalog, capability: str, model_name: str | None) -> list[ModelVersion]:
    """Return the live version of `model_name`, or without a name all versions with `capability`, best first.

    Raises:
        Conflict: No live version has the capability.
        NotFound: The named model has no live version.
        InvalidInput: The named model lacks the capability.
    """
    if model_name is None:
        if capable_versions := list_capable_versions(catalog, capability):
            return capable_versions
        raise Conflict(
            f"No model of {catalog.name!r} can {_CAPABILITY_DESCRIPTIONS[capability]} yet. "
            f"Run `edgewise train {catalog.name}`."
        )
    for version in catalog.versions.values():
        if model_name == version.name or model_name in version.aliases:
            if capability not in version.capabilities:
                raise InvalidInput(f"The model {model_name!r} cannot {_CAPABILITY_DESCRIPTIONS[capability]}.")
            return [version]
    raise NotFound(
        f"The catalog {catalog.name!r} has no trained model {model_name!r} "
        f"(live models: {', '.join(catalog.versions) or 'none'}). Run `edgewise train {catalog.name}`."
    )
