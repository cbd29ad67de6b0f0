"""Converts the item columns that are not fields to attributes, with types that lose no information."""

import re
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from edgewise.errors import InvalidInput
from edgewise.readers.messages import format_names, format_value
from edgewise.readers.parsing import values
from edgewise.readers.parsing.columns import strip_type_suffix
from edgewise.readers.parsing.numbers import try_parse_numbers
from edgewise.readers.parsing.timestamps import parse_timestamps
from edgewise.readers.source_table import SourceTable
from edgewise.schemas.limits import ITEM_FIELDS, is_reserved_property

#: Names of attributes that are codes and always stay text, because leading zeros may occur only in a later file.
_CODE_NAME_PATTERN = re.compile(
    r"(.*_)?(zip|zip_?code|post(al)?_?code|isbn\d*|issn|ean|upc|gtin|phone)", re.IGNORECASE
)
#: Values that conversion to a number would alter: a leading zero or plus sign, more digits than a float
#: represents, or a code such as 12E3.
_LOSSY_NUMBER_PATTERN = r"^(-?0\d|\+|-?\d{16,}$|\d+[eE]\d+$)"
#: Numbers with an optional currency symbol, percent sign or parentheses.
_NUMBER_LIKE_PATTERN = r"^[\p{Sc}(\s-]*\d[\d.,\s]*[\p{Sc}%)-]?$"
#: A date with year, month and day. It excludes a version such as 1.2.10 and a model number such as 12-34-56.
_DATE_PATTERN = (
    r"(?i)^(\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]\d{4}|\d\d?/\d\d?/\d\d"
    r"|(\d\d?[ -][a-z]{3,9}|[a-z]{3,9}\.? \d\d?),?[ -]\d{4})($|[ T,]+\d\d?:)"
)


def parse_attributes(table: SourceTable, columns: Iterable[str]) -> tuple[dict[str, pl.Series], set[str]]:
    """Convert `columns` to attributes. Empty columns and columns of unsupported types are omitted.

    Returns:
        The values by attribute name, and the names of the attributes whose type is final. The other attributes
        are strings, to be passed to `infer_attribute_type`.

    Raises:
        InvalidInput: An attribute name is empty, reserved or duplicated, or a value is invalid.
    """
    attributes: dict[str, pl.Series] = {}
    typed_names = set()
    unsupported_columns = []
    for column in columns:
        name = _to_attribute_name(column)
        if not name or is_reserved_property(name) or name in ITEM_FIELDS or name in attributes:
            problem = "is reserved by Edgewise" if is_reserved_property(name) else "is empty or duplicated"
            raise InvalidInput(
                f"{table.path}, column {format_value(column)}: the attribute name {problem}; rename the column."
            )
        attribute_values = _parse_attribute(table, column)
        if attribute_values is None:
            unsupported_columns.append(column)
        elif table.cells[column].count():
            attributes[name] = attribute_values
            is_untyped = column in table.untyped_columns and attribute_values.dtype == pl.String
            if not is_untyped or _CODE_NAME_PATTERN.fullmatch(name):
                typed_names.add(name)
    if unsupported_columns:
        table.add_note(
            f"ignored {format_names(unsupported_columns)}: "
            "an attribute must be a string, number, Boolean, timestamp or list of strings"
        )
    return attributes, typed_names


def infer_attribute_type(table: SourceTable, column: str) -> pl.Series:
    """Convert a string column to Booleans, numbers or timestamps if every value unambiguously has that type.

    Otherwise return the column unchanged, with a note if it resembles numbers or dates.
    """
    texts = table.cells[column]
    cells = values.normalize_missing(texts)
    cells = cells.set(cells.str.to_lowercase() == "nan", None)
    if not cells.count():
        return texts
    if cells.str.contains(r"(?i)^(true|false)$").all():
        return cells.str.to_lowercase() == "true"
    if cells.str.contains(r"^(0|-?[1-9][0-9]*)$").all():
        integers = cells.cast(pl.Int64, strict=False)
        return integers if integers.count() == cells.count() else texts
    if cells.str.contains(_DATE_PATTERN).all():
        try:
            return parse_timestamps(replace(table, cells=cells.to_frame()), column, allow_future=True)
        except InvalidInput as error:
            table.notes.append(f"{error} The column was kept as text.")
            return texts
    numbers = _infer_numbers(table, column, cells)
    return texts if numbers is None else numbers


def _to_attribute_name(column: str) -> str:
    """Convert `Unit Price` and `UNIT_PRICE` to `unit_price`. Keep `unitPrice`, which requests would use."""
    name = strip_type_suffix(column.strip())
    if name[:1].islower() and name.isidentifier():
        return name
    return "_".join(name.lower().split())


def _parse_attribute(table: SourceTable, column: str) -> pl.Series | None:
    """Return the column as an attribute type, or None if its type is not supported."""
    cells = table.cells[column]
    dtype = cells.dtype
    if dtype == pl.Boolean:
        return cells
    if dtype.is_integer():
        integers = cells.cast(pl.Int64, strict=False)
        return integers if integers.count() == cells.count() else values.parse_texts(table, column)
    if dtype == pl.String:
        return values.parse_texts(table, column)
    if dtype.is_numeric():
        numbers = cells.cast(pl.Float64).fill_nan(None)
        table.reject_rows(numbers.is_infinite(), column, "is not a finite number; correct it or omit it")
        return numbers
    if isinstance(dtype, pl.Datetime | pl.Date):
        return parse_timestamps(table, column, allow_future=True)
    return values.parse_text_lists(table, column) if values.is_list_column(cells) else None


def _infer_numbers(table: SourceTable, column: str, cells: pl.Series) -> pl.Series | None:
    """Return `cells` as numbers, or None if the column must stay text."""
    decimal_marks = {_to_attribute_name(name): mark for name, mark in table.decimal_marks.items()}
    numbers, is_ambiguous = try_parse_numbers(replace(table, decimal_marks=decimal_marks), column, cells)
    if numbers.count() == cells.count() and cells.str.contains(_LOSSY_NUMBER_PATTERN).any():
        return None
    is_invalid = cells.is_not_null() & (is_ambiguous | ~numbers.is_finite().fill_null(False))
    if not is_invalid.any():
        return numbers if cells.str.contains("[.,eE]").any() else numbers.cast(pl.Int64)
    if cells.str.contains(_NUMBER_LIKE_PATTERN).sum() * 2 >= cells.count():
        row_index = is_invalid.arg_true()[0]
        problem = "has an ambiguous decimal mark" if is_ambiguous[row_index] else "is not a plain number"
        table.add_note(
            f"kept {format_value(column)} as text, because {format_value(cells[row_index])} "
            f"at {table.format_position(row_index)} {problem}"
        )
    return None
