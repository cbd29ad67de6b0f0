"""Conversion of API responses to Polars data frames. An empty result has the same fixed columns as any other."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import polars as pl

TIMESTAMP_DTYPE = pl.Datetime("us", "UTC")

_STRING_LIST_DTYPE = pl.List(pl.String)
_LEADING_ITEM_SCHEMA = {
    "id": str,
    "score": float,
    "title": str,
    "categories": _STRING_LIST_DTYPE,
    "authors": _STRING_LIST_DTYPE,
}
_TRAILING_ITEM_SCHEMA = {"published_at": TIMESTAMP_DTYPE, "reasons": _STRING_LIST_DTYPE}
#: Fields of the response itself, which are repeated in every row.
_RESPONSE_SCHEMA = {"model": str, "version": int, "fallback": bool, "note": str}
_DTYPES_BY_VALUE_TYPES: dict[frozenset[type], Any] = {
    frozenset(): pl.String,
    frozenset({str}): pl.String,
    frozenset({bool}): pl.Boolean,
    frozenset({int}): pl.Int64,
    frozenset({float}): pl.Float64,
    frozenset({int, float}): pl.Float64,
}


def build_typed_frame(records: Sequence[Mapping[str, Any]], **schema: Any) -> pl.DataFrame:
    """Build a frame with the columns and dtypes in `schema`. Missing fields become null."""
    columns = {}
    for name, dtype in schema.items():
        values = [record.get(name) for record in records]
        if dtype is TIMESTAMP_DTYPE:
            values = [text and datetime.fromisoformat(text) for text in values]
        columns[name] = values
    return pl.DataFrame(columns, schema)


def build_item_frame(response: Mapping[str, Any], **extra_schema: Any) -> pl.DataFrame:
    """Build a frame with one row per item of a ranked list.

    Args:
        response: The JSON response, with an `items` field.
        **extra_schema: The dtypes of additional item fields.

    Returns:
        The fixed columns, followed by one column per attribute in alphabetical order. An attribute with the
        name of a fixed column gets the prefix `attribute_`.
    """
    response_fields = {name: response.get(name) for name in _RESPONSE_SCHEMA}
    response_fields["fallback"] = response.get("fallback", False)
    records = []
    for item in response["items"]:
        reason_texts = [reason["text"] for reason in item.get("reasons", ())]
        records.append(item | response_fields | {"reasons": reason_texts})
    frame = build_typed_frame(
        records, **_LEADING_ITEM_SCHEMA, **extra_schema, **_TRAILING_ITEM_SCHEMA, **_RESPONSE_SCHEMA
    )
    item_attributes = [record.get("attributes", {}) for record in records]
    attribute_columns = []
    for name in sorted(set().union(*item_attributes)):
        column_name = f"attribute_{name}" if name in frame else name
        values = [attributes.get(name) for attributes in item_attributes]
        attribute_columns.append(_build_series(column_name, values))
    return frame.with_columns(attribute_columns)


def build_frame(column_names: Sequence[str], rows: Sequence[Sequence[Any]]) -> pl.DataFrame:
    """Build a frame from row-major values, inferring a lossless dtype for each column."""
    return pl.DataFrame(
        [_build_series(name, [row[index] for row in rows]) for index, name in enumerate(column_names)]
    )


def _build_series(name: str, values: list[Any]) -> pl.Series:
    """Infer the dtype. Maps and mixed types use `pl.Object`, because a struct or a cast would lose data."""
    non_null_values = [value for value in values if value is not None]
    is_list_column = bool(non_null_values) and all(isinstance(value, list) for value in non_null_values)
    elements = [element for value in non_null_values for element in value] if is_list_column else values
    value_types = frozenset(type(element) for element in elements if element is not None)
    dtype = _DTYPES_BY_VALUE_TYPES.get(value_types, pl.Object)
    if is_list_column and dtype is not pl.Object:
        dtype = pl.List(dtype)
    return pl.Series(name, values, dtype)
