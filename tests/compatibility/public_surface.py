"""Lists the names that users' programs depend on as flat strings, so that compatibility is set inclusion."""

import inspect
import json
from enum import EnumType
from typing import Literal, TypeAliasType, Unpack, get_args, get_origin, get_type_hints

from prometheus_client.parser import text_string_to_metric_families

import edgewise
from compatibility import adapter
from edgewise import errors


def list_public_surface():
    """Return the sorted entries of each section. The HTTP API and the metrics have their own fixtures."""
    sections = {
        "cli": list_command_entries(adapter.get_root_command(), "edgewise"),
        "client": list_client_entries(),
        "errors": list_error_entries(),
        "exports": (name for name in edgewise.__all__ if hasattr(edgewise, name)),
        "model_settings": (
            entry
            for model, schema in adapter.get_model_setting_schemas().items()
            for entry in list_schema_entries(schema, schema, model)
        ),
        "catalog_settings": list_root_schema_entries(adapter.get_catalog_setting_schema(), "settings"),
        "environment": list_environment_variables(),
        "celery": adapter.list_celery_names(),
    }
    return {section: sorted(set(entries)) for section, entries in sections.items()}


def list_command_entries(command, prefix):
    yield prefix
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    for parameter in command.params:
        if parameter in arguments:
            names = [f"argument {arguments.index(parameter)}"]
        else:
            names = [*parameter.opts, *parameter.secondary_opts]
        choices = list_choices(parameter.type_descriptor.annotation)
        for name in names:
            yield f"{prefix} {name}"
            yield from (f"{prefix} {name}={choice}" for choice in choices)
            if not parameter.required:
                yield f"{prefix} {name} is optional"
            if parameter.multiple or parameter.nargs == -1:
                yield f"{prefix} {name} is repeatable"
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from list_command_entries(subcommand, f"{prefix} {name}")


def list_choices(annotation):
    if isinstance(annotation, TypeAliasType):
        return list_choices(annotation.__value__)
    if isinstance(annotation, EnumType):
        return [member.value for member in annotation]
    return get_args(annotation) if get_origin(annotation) is Literal else ()


def list_client_entries():
    yield from list_parameter_entries(edgewise.Client.__init__, "Client")
    catalog_class = get_type_hints(edgewise.Client.catalog)["return"]
    for prefix, client_class in {"Client": edgewise.Client, "Client.catalog()": catalog_class}.items():
        for name, member in inspect.getmembers(client_class):
            if name in ("__enter__", "__exit__") or not name.startswith("_"):
                yield f"{prefix}.{name}"
            if inspect.isfunction(member) and not name.startswith("_"):
                yield from list_parameter_entries(member, f"{prefix}.{name}")


def list_parameter_entries(method, prefix):
    _, *parameters = inspect.signature(method).parameters.values()
    for index, parameter in enumerate(parameters):
        if get_origin(parameter.annotation) is Unpack:
            (typed_dict,) = get_args(parameter.annotation)
            names = list(typed_dict.__annotations__)
        elif parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            yield f"{prefix}: {parameter.kind.description}"
            continue
        else:
            names = [parameter.name]
        for name in names:
            yield f"{prefix}({name})"
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                yield f"{prefix}({name}) is at index {index}"
            if parameter.default is not parameter.empty or parameter.kind is parameter.VAR_KEYWORD:
                yield f"{prefix}({name}) is optional"


def list_error_entries():
    for name, error_class in inspect.getmembers(errors, inspect.isclass):
        if issubclass(error_class, errors.EdgewiseError):
            yield from (f"{name} is a {base.__name__}" for base in error_class.__mro__[:-2])


def list_environment_variables():
    for entry in list_root_schema_entries(adapter.get_environment_setting_schema(), "EDGEWISE"):
        if " " not in entry and "." in entry:
            yield entry.replace(".", "_", 1).replace(".", "__").replace("*", "NAME").upper()


def list_root_schema_entries(schema, path):
    return list_schema_entries(schema, schema, path)


def list_schema_entries(schema, document, path, required_suffix=None):
    """Yield the fields, types and enum values of a JSON schema, independent of component names.

    Args:
        schema: The schema, in which each `$ref` is relative to `document`.
        document: The enclosing JSON schema or OpenAPI document.
        path: The prefix of the entries.
        required_suffix: If given, each required field has a further entry with this suffix.
    """
    yield path
    if "$ref" in schema:
        target = document
        for key in schema["$ref"].split("/")[1:]:
            target = target[key]
        schema = target
    if "type" in schema:
        yield f"{path} has type {schema['type']}"
    all_values = [False, True] if schema.get("type") == "boolean" else []
    for value in [schema["const"]] if "const" in schema else schema.get("enum", all_values):
        yield f"{path} can be {json.dumps(value)}"
    if required_suffix:
        yield from (f"{path}.{name} {required_suffix}" for name in schema.get("required", ()))
    children = [(f"{path}.{name}", child) for name, child in schema.get("properties", {}).items()]
    children += [
        (path, child) for keyword in ("anyOf", "oneOf", "allOf") for child in schema.get(keyword, ())
    ]
    children += [(f"{path}[]", schema.get("items")), (f"{path}.*", schema.get("additionalProperties"))]
    for child_path, child in children:
        if isinstance(child, dict):
            yield from list_schema_entries(child, document, child_path, required_suffix)


def list_openapi_entries(document):
    """Return a set of entries for operations, scopes, inputs and outputs. Required inputs end in "is required"."""
    entries = set()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            scopes = [scope for option in operation["security"] for scope in option["key"]]
            entries.update([route, f"{route} has operationId {operation['operationId']}"])
            entries.update(f"{route} accepts scope {scope}" for scope in scopes or ["none"])
            for parameter in operation["parameters"]:
                prefix = f"{route} {parameter['in']}.{parameter['name']}"
                entries.update(list_schema_entries(parameter["schema"], document, prefix))
                if parameter["required"]:
                    entries.add(f"{prefix} is required")
            for content in operation.get("requestBody", {}).get("content", {}).values():
                entries.update(
                    list_schema_entries(content["schema"], document, f"{route} body", "is required")
                )
            for status, response in operation["responses"].items():
                for media_type, content in response.get("content", {}).items():
                    prefix = f"{route} {status} {media_type}"
                    entries.update(
                        list_schema_entries(content["schema"], document, prefix, "is always present")
                    )
    return entries


def list_metric_names(exposition):
    """Return each `edgewise_*` sample name of a Prometheus exposition, alone and with each label name."""
    return sorted(
        {
            f"{sample.name}{{{label}}}"
            for family in text_string_to_metric_families(exposition)
            if family.name.startswith("edgewise_")
            for sample in family.samples
            for label in ("", *sample.labels)
        }
    )
