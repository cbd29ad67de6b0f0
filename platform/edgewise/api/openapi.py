"""Generates the OpenAPI 3.1 document from the route declarations."""

import re
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from edgewise.api.routing import RequestPart, Route
from edgewise.schemas.responses import Problem

_REFERENCE_TEMPLATE = "#/components/schemas/{model}"
_PLAIN_TEXT_CONTENT = {"text/plain": {"schema": {"type": "string"}}}
_PARAMETER_LOCATIONS: dict[RequestPart, str] = {"query": "query", "headers": "header"}
#: Class name -> component name, where they differ. Generated clients name their classes after the components.
#: Only top-level bodies can be listed, because pydantic writes the references to nested models.
_COMPONENT_NAMES = {
    "RecommendationQuery": "Recommend",
    "RankQuery": "Rank",
    "DocumentQuery": "PostedText",
    "SuggestionQuery": "PostedDraft",
    "ModelFilter": "OfModels",
    "VersionChange": "OfModel",
    "ModelSchemas": "Trainers",
}


def build_openapi_document(routes: list[Route]) -> dict[str, Any]:
    """Return the OpenAPI document of `routes` as JSON data."""
    models: set[type[BaseModel]] = {Problem}
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        models.update(filter(None, (route.response, route.get_request_model("body"))))
        paths.setdefault(route.path, {})[route.method.lower()] = _build_operation(route)
    _, schemas = models_json_schema(
        [(model, "validation") for model in sorted(models, key=lambda model: model.__name__)],
        ref_template=_REFERENCE_TEMPLATE,
    )
    components = {}
    for class_name, schema in schemas["$defs"].items():
        component_name = _COMPONENT_NAMES.get(class_name, class_name)
        components[component_name] = schema | {"title": component_name}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Edgewise", "version": version("edgewise")},
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _build_operation(route: Route) -> dict[str, Any]:
    operation: dict[str, Any] = {
        "operationId": route.operation_id,
        "summary": route.summary,
        "security": [{"key": [route.scope]}] if route.scope else [],
        "parameters": _build_parameters(route),
    }
    if body_model := route.get_request_model("body"):
        operation["requestBody"] = {"required": True, "content": _build_content(body_model)}
    success_content = _build_content(route.response) if route.response else _PLAIN_TEXT_CONTENT
    operation["responses"] = {
        str(route.status): {"description": "Success", "content": success_content},
        # The web server sends these two itself, without a body.
        "414": {"description": "The URL exceeds 64 KB"},
        "431": {"description": "The headers exceed 64 KB"},
        "default": {"description": "Error", "content": _build_content(Problem, "application/problem+json")},
    }
    return operation


def _build_parameters(route: Route) -> list[dict[str, Any]]:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"{(\w+)}", route.path)
    ]
    for part, location in _PARAMETER_LOCATIONS.items():
        if model := route.get_request_model(part):
            schema = model.model_json_schema()
            for name, field_schema in schema["properties"].items():
                is_required = name in schema.get("required", ())
                parameters.append(
                    {"name": name, "in": location, "required": is_required, "schema": field_schema}
                )
    return parameters


def _build_content(model: type[BaseModel], media_type: str = "application/json") -> dict[str, Any]:
    component_name = _COMPONENT_NAMES.get(model.__name__, model.__name__)
    return {media_type: {"schema": {"$ref": _REFERENCE_TEMPLATE.format(model=component_name)}}}
