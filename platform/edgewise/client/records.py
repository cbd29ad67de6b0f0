"""Conversion of data frames and dicts to JSON records, and batching within the API's request limits."""

import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, Protocol

import numpy as np
import polars as pl
from pydantic_core import PydanticSerializationError, to_json

from edgewise.errors import InvalidInput
from edgewise.schemas.limits import LIST_FIELDS, MAX_BATCH_SIZE, MAX_BODY_BYTES

type Record = dict[str, Any]
type Id = str | int

_ID_FIELDS = ("id", "user", "item", "impression")
_ID_LIST_FIELDS = (
    *("shown", "clicked", "references", "aliases", "entities"),
    *("history", "items", "exclude", "allow"),
)
#: Any other field of an item is an attribute, even if it has a name such as `history` or `cap`.
_COERCED_ITEM_FIELDS = ("id", "references", "entities", *LIST_FIELDS)
#: Half of the API's limits, so that a batch holds the catalog lock only briefly.
_MAX_BATCH_ROWS = MAX_BATCH_SIZE // 2
_MAX_BATCH_BYTES = MAX_BODY_BYTES // 2


class PandasFrame(Protocol):
    """A structural type for `pandas.DataFrame`, since pandas is not a dependency."""

    def reset_index(self) -> Any:
        """Convert the index to columns."""


type TabularData = pl.DataFrame | pl.LazyFrame | PandasFrame | Iterable[Mapping[str, Any]]


def iterate_records(data: TabularData, is_item: bool = False, keep_none: bool = False) -> Iterator[Record]:
    """Yield one record per row, as converted by `build_record`.

    Args:
        data: The rows. Named levels of a pandas index count as columns.
        is_item: Whether the rows are items.
        keep_none: Whether to keep an explicit None in a dict. Nulls in a data frame are always omitted.

    Raises:
        InvalidInput: `data` has an unsupported type or contains an invalid value.
    """
    rows: Any = data.collect() if isinstance(data, pl.LazyFrame) else data
    if isinstance(rows, pl.DataFrame):
        rows = rows.iter_rows(named=True)
        keep_none = False
    elif hasattr(rows, "reset_index"):
        index_names = [name for name in rows.index.names if name is not None and name not in rows.columns]
        if index_names:
            rows = rows.reset_index(index_names)
        rows = rows.to_dict("records")
        keep_none = False
    for row in rows:
        if not isinstance(row, Mapping):
            raise InvalidInput(
                "Expected a Polars or pandas data frame or an iterable of dicts, "
                f"but a row has type {type(row).__name__}."
            )
        null_fields = {name: None for name in row if keep_none and row[name] is None}
        yield null_fields | build_record(row, is_item)


def build_record(fields: Mapping[str, Any], is_item: bool = False) -> Record:
    """Convert `fields` to JSON-compatible values, with ids as strings and missing values omitted.

    Args:
        fields: A row or the parameters of a request.
        is_item: Whether `fields` is an item, whose attributes are not coerced by name.

    Raises:
        InvalidInput: A value is infinite, or an id is a float that may have lost precision.
    """
    record = {}
    for name, raw_value in fields.items():
        value = _convert_to_builtin(name, raw_value)
        if value is None:
            continue
        is_attribute = is_item and name not in _COERCED_ITEM_FIELDS
        record[name] = _convert_decimal(value) if is_attribute else _coerce_field(name, value)
    return record


def _convert_to_builtin(name: str, value: Any) -> Any:
    """Convert NumPy and pandas values to built-in types, dates to ISO 8601 and missing values to None."""
    if isinstance(value, str):
        return value
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    if isinstance(value, np.generic):
        value = value.item()
    if type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, float) and math.isinf(value):
        raise InvalidInput(f"{name} must be finite, but is {value}.")
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, date):
        return datetime.combine(value, time()).isoformat()
    if isinstance(value, Iterable) and not isinstance(value, Mapping | bytes):
        elements = (_convert_to_builtin(name, element) for element in value)
        return [element for element in elements if element is not None]
    return value


def _coerce_field(name: str, value: Any) -> Any:
    """Coerce `value` to the type that the API expects for the field `name`."""
    if name in _ID_FIELDS:
        return _coerce_id(name, value)
    if name in _ID_LIST_FIELDS:
        elements = value if isinstance(value, list) else [value]
        return [_coerce_id(name, element) for element in elements]
    if name in LIST_FIELDS and isinstance(value, str):
        return [element for element in map(str.strip, value.split("|")) if element]
    if name in ("boost", "cap") and isinstance(value, str):
        return [value]
    return _convert_decimal(value)


def _convert_decimal(value: Any) -> Any:
    return float(value) if isinstance(value, Decimal) else value


def _coerce_id(name: str, value: Any) -> Any:
    # pandas converts an integer column with missing values to floats.
    if isinstance(value, float):
        if not value.is_integer() or abs(value) >= 2**53:
            raise InvalidInput(
                f"{name} is the float {value!r}, which may have lost precision. Read ids as strings."
            )
        value = int(value)
    return str(value) if type(value) in (int, Decimal) else value


def split_batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Split `records` into consecutive batches of limited row count and JSON size.

    Raises:
        InvalidInput: A record is not JSON-serializable.
    """
    batch: list[Record] = []
    batch_bytes = 0
    for record in records:
        try:
            record_bytes = len(to_json(record)) + len(b",")
        except PydanticSerializationError as error:
            raise InvalidInput(f"A value cannot be serialized as JSON: {error}") from None
        if batch and (len(batch) == _MAX_BATCH_ROWS or batch_bytes + record_bytes > _MAX_BATCH_BYTES):
            yield batch
            batch = []
            batch_bytes = 0
        batch.append(record)
        batch_bytes += record_bytes
    if batch:
        yield batch
