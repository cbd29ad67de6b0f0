"""Converts the driver's values to JSON: plain for responses, or with type tags for backups."""

import json
from base64 import b64decode, b64encode
from collections.abc import Container, Mapping
from datetime import datetime
from typing import Any

import numpy as np
from neo4j.graph import Node, Path, Relationship
from neo4j.spatial import CartesianPoint, WGS84Point
from neo4j.time import Date, DateTime, Duration, Time

_JSON_SCALAR_TYPES = frozenset({str, int, float, bool, type(None)})
#: The tags are element of the backup format.
_TEMPORAL_TYPES: dict[str, Any] = {"$datetime": DateTime, "$date": Date, "$time": Time, "$duration": Duration}
_POINT_TYPES = {"$point": CartesianPoint, "$place": WGS84Point}


def to_json_value(value: Any) -> Any:
    """Convert a driver value for a response. Times become ISO 8601 strings, and nodes their properties."""
    match value:
        case _ if type(value) in _JSON_SCALAR_TYPES:
            return value
        case DateTime():
            return value.to_native().isoformat()
        case Date() | Time() | Duration():
            return value.iso_format()
        case dict() | Node() | Relationship():
            return {key: to_json_value(element) for key, element in value.items()}
        case Path():
            return to_json_value(value.nodes)
        case list() | tuple():
            return [to_json_value(element) for element in value]
        case bytes() | bytearray():
            return f"<{len(value)} bytes>"
    return str(value)


def decode_properties(properties: Mapping[str, Any], json_property_names: Container[str]) -> dict[str, Any]:
    """Convert a node's properties with `to_json_value`, and parse those that are stored as JSON text."""
    return {
        name: json.loads(value) if name in json_property_names else to_json_value(value)
        for name, value in properties.items()
    }


def to_tagged_json(value: Any) -> Any:
    """Convert a property value losslessly. A value of a type that JSON lacks becomes `{tag: encoded_value}`."""
    # Durations and points are tuples, so the checks use exact types.
    if type(value) in _JSON_SCALAR_TYPES:
        return value
    if type(value) is list:
        return list(map(to_tagged_json, value))
    if isinstance(value, np.ndarray):
        return {"$float32": b64encode(value.astype("<f4").tobytes()).decode()}
    if isinstance(value, bytes | bytearray):
        return {"$bytes": b64encode(value).decode()}
    if isinstance(value, CartesianPoint | WGS84Point):
        return {"$place" if isinstance(value, WGS84Point) else "$point": list(value)}
    tag = next(tag for tag, temporal_type in _TEMPORAL_TYPES.items() if isinstance(value, temporal_type))
    return {tag: value.iso_format()}


def from_tagged_json(json_object: dict[str, Any]) -> Any:
    """Invert `to_tagged_json`, as the `object_hook` of `json.loads`."""
    if len(json_object) != 1:
        return json_object
    ((tag, value),) = json_object.items()
    if tag == "$float32":
        return np.frombuffer(b64decode(value), "<f4")
    if tag == "$bytes":
        return b64decode(value)
    if tag in _POINT_TYPES:
        return _POINT_TYPES[tag](value)
    # The standard library is much faster, but does not support nanoseconds.
    if tag == "$datetime" and value[26:29] == "000":
        return datetime.fromisoformat(value)
    return _TEMPORAL_TYPES[tag].from_iso_format(value) if tag in _TEMPORAL_TYPES else json_object
