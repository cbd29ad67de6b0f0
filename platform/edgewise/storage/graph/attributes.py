"""Enforces one type for each item attribute in a catalog. The attribute's first value determines the type."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from edgewise.errors import InvalidInput
from edgewise.schemas.limits import ITEM_FIELDS, MAX_ATTRIBUTES, convert_to_utc, is_reserved_property

_TYPE_NAMES = {bool: "boolean", int: "number", float: "number", str: "text", datetime: "time", list: "list"}


def coerce_attributes(
    items: Iterable[dict[str, Any]], attribute_types: dict[str, str], time_zone: str
) -> dict[str, str]:
    """Convert the attribute values of `items` to the catalog's types, in place.

    Args:
        items: The fields and attributes of each item.
        attribute_types: The catalog's type name for each attribute. It is not modified.
        time_zone: The IANA time zone of times without an offset.

    Returns:
        `attribute_types` plus the types of new attributes.

    Raises:
        InvalidInput: A name is reserved, a value cannot be converted, or there are too many attributes.
    """
    attribute_types = dict(attribute_types)
    for item in items:
        for name, value in item.items():
            if name in ITEM_FIELDS:
                continue
            if is_reserved_property(name):
                raise InvalidInput(
                    f"The attribute name {name!r} is reserved for Edgewise's own use. Rename it."
                )
            if value is None:
                continue
            actual_type = _TYPE_NAMES[type(value)]
            expected_type = attribute_types.setdefault(name, actual_type)
            if actual_type != expected_type:
                item[name] = _convert_value(item["id"], name, value, expected_type, time_zone)
    if len(attribute_types) > MAX_ATTRIBUTES:
        raise InvalidInput(
            f"A catalog can have at most {MAX_ATTRIBUTES} attributes, but these items would give it "
            f"{len(attribute_types)}."
        )
    return attribute_types


def _convert_value(item_id: str, name: str, value: Any, expected_type: str, time_zone: str) -> Any:
    """Apply a lossless conversion: JSON has no time type, and a file's column of digits may be text."""
    if expected_type == "text" and type(value) is int:
        return str(value)
    if expected_type == "list" and isinstance(value, str):
        return [value]
    if expected_type == "time" and isinstance(value, str):
        try:
            return convert_to_utc(datetime.fromisoformat(value), ZoneInfo(time_zone))
        except ValueError, OverflowError:
            pass
    raise InvalidInput(
        f"The attribute {name!r} has the type {expected_type} in this catalog, but item {item_id!r} has the "
        f"{_TYPE_NAMES[type(value)]} value {str(value)[:40]!r}. Change the value, or rename the attribute."
    )
