"""Reads the rows of a database query, given as dictionaries of Python values."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from edgewise.errors import InvalidInput
from edgewise.readers.formats import json_records
from edgewise.readers.options import Options
from edgewise.readers.source_table import SourceTable


class EmptyQueryResult(InvalidInput):
    """The query returned no rows."""


@dataclass(frozen=True)
class QueryRows:
    """The result of a query.

    Attributes:
        name: The name that identifies the query in messages.
        rows: The values of each row by column name. They are iterated once.
    """

    name: str
    rows: Iterable[dict[str, Any]]

    def __str__(self) -> str:
        return self.name


type DataSource = Path | QueryRows


def read_chunks(query_rows: QueryRows, options: Options, *, single_chunk: bool) -> Iterator[SourceTable]:
    """Yield the rows as one or more tables of `options.chunk_row_count` rows, or as one if `single_chunk`.

    Raises:
        EmptyQueryResult: There are no rows.
    """
    rows = iter(query_rows.rows)
    max_row_count = None if single_chunk else options.chunk_row_count
    row_count = 0
    while records := list(islice(rows, max_row_count)):
        names = dict.fromkeys(name for record in records for name in record)
        cells = pl.DataFrame(
            {name: _build_series([record.get(name) for record in records]) for name in names}
        )
        positions = pl.int_range(row_count + 1, row_count + 1 + len(records), eager=True)
        yield SourceTable(query_rows.name, cells, positions, "row", options=options)
        row_count += len(records)
    if not row_count:
        raise EmptyQueryResult(
            f"{query_rows.name}: the query returned no rows; check its labels and relationship types."
        )


def _build_series(values: list[Any]) -> pl.Series:
    """Use a numeric or temporal type if it represents all values exactly, else convert them like JSON."""
    # Each entry is a type, and whether the value has a time zone.
    value_types = {
        (type(value), getattr(value, "tzinfo", None) is not None) for value in values if value is not None
    }
    if value_types == {(datetime, True)}:
        return pl.Series([None if value is None else value.astimezone(UTC) for value in values])
    if value_types in ({(int, False)}, {(float, False)}, {(date, False)}, {(datetime, False)}):
        return pl.Series(values)
    is_mixed_numeric = value_types == {(int, False), (float, False)}
    if is_mixed_numeric and all(abs(value) < 2**53 for value in values if type(value) is int):
        return pl.Series([None if value is None else float(value) for value in values])
    return json_records.build_series([to_json_value(value) for value in values])


def to_json_value(value: Any) -> Any:
    """Convert numbers and dates to strings, as they are represented when read from a JSON file."""
    match value:
        case str() | bool() | None:
            return value
        case list():
            return [to_json_value(element) for element in value]
        case dict():
            return {key: to_json_value(element) for key, element in value.items()}
        case date():
            return value.isoformat()
        case _:
            return json.dumps(value, default=str).removesuffix(".0")
