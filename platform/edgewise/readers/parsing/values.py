"""Parses source columns as ids, text, lists or Booleans, and enforces their size limits.

Each `parse_*` function returns one value per row, and reports invalid cells with `SourceTable.reject_rows`.
"""

import ast
import json
import re
from functools import partial

import polars as pl

from edgewise.errors import InvalidInput
from edgewise.readers.messages import format_value
from edgewise.readers.source_table import SourceTable
from edgewise.schemas.limits import MAX_ID_BYTES, MAX_TEXT_CHARS

_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}
#: The semicolon inside an old DOI, as in 10.1002/(sici)...3.0.co;2-x, is not a separator.
_LIST_SEPARATOR_PATTERN = re.compile(r"\||;(?!2-[\w#](?:[\s|;]|$))")
_LIST_LITERAL_PARSERS = (partial(json.loads, parse_float=str), ast.literal_eval)
#: The scientific notation in which a spreadsheet displays and exports a number with 12 or more digits.
_ROUNDED_NUMBER_PATTERN = r"^\d([.,]\d+)?E\+(1[1-9]|[2-9]\d)$"
_MISSING_VALUE_MARKERS = ("", "na", "n/a", "#n/a", "null", "none", "nat", "\\n", "-")


def parse_strings(table: SourceTable, column: str) -> pl.Series:
    """Return a column of scalars as strings.

    A float loses the suffix `.0`, because tools store an integer column that has missing values as floats.
    """
    cells = table.cells[column]
    if cells.dtype == pl.Object or cells.dtype.is_nested():
        cell_values = cells.to_list()
        is_nested = pl.Series([isinstance(value, list | dict) for value in cell_values], dtype=pl.Boolean)
        table.reject_rows(is_nested, column, "is not a single value; use one string or number")
        strings = [None if isinstance(value, list | dict | None) else str(value) for value in cell_values]
        return pl.Series(column, strings, pl.String)
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    try:
        return cells.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise InvalidInput(
            f"{table.path}, column {format_value(column)}: the type {cells.dtype} is not supported; "
            "store the column as text."
        ) from None


def normalize_missing(cells: pl.Series) -> pl.Series:
    """Strip whitespace, and replace missing-value markers such as `NA` and `null` with null."""
    cells = cells.str.strip_chars()
    return cells.set(cells.str.to_lowercase().is_in(_MISSING_VALUE_MARKERS), None)


def parse_ids(table: SourceTable, column: str, required: bool = True) -> pl.Series:
    """Return a column of ids as unmodified strings. An empty cell is rejected if `required`, else null."""
    cells = table.cells[column]
    if cells.dtype.is_float():
        is_inexact = cells.fill_nan(None).abs() >= 2**53
        table.reject_rows(is_inexact, column, "is a rounded number; store ids as text or integers")
    ids = parse_strings(table, column).replace("", None)
    if required:
        table.reject_rows(ids.is_null(), column, "is empty; fill it in or remove the row")
    table.reject_rows(ids.str.len_bytes() > MAX_ID_BYTES, column, f"is over {MAX_ID_BYTES} bytes; shorten it")
    if column in table.untyped_columns and ids.str.contains("E+", literal=True).any():
        table.reject_rows(
            ids.str.contains(_ROUNDED_NUMBER_PATTERN),
            column,
            "is a number that a spreadsheet rounded; "
            "format the column as text before the ids are entered or imported",
        )
    id_count, float_count = table.count_source_rows(
        column, "floats", ids.is_not_null(), ids.str.ends_with(".0")
    )
    if id_count and float_count == id_count:
        table.add_note(
            f"every id in {column!r} ends in .0, which is preserved, so 7.0 will not match 7 in another file"
        )
    return ids


def parse_texts(table: SourceTable, column: str) -> pl.Series:
    """Return a text column in Unicode NFC form, because macOS stores accents as separate code points."""
    texts = parse_strings(table, column).str.normalize("NFC")
    _check_text_lengths(table, column, texts)
    return texts


def join_paragraphs(table: SourceTable, column: str) -> None:
    """Replace each list of strings in a column with one text that has them as paragraphs, in place."""
    cells = table.cells[column]
    if is_list_column(cells):
        paragraph_lists = (cell if isinstance(cell, list) else [cell] for cell in cells.to_list())
        texts = ["\n\n".join(map(str, filter(None, paragraphs))) or None for paragraphs in paragraph_lists]
        table.cells = table.cells.with_columns(pl.Series(column, texts, pl.String))


def flatten_names(table: SourceTable, column: str) -> None:
    """Replace nested lists and objects that have a `name` with flat lists of names, in place."""
    cells = table.cells[column]
    if (cells.dtype == pl.Object or cells.dtype.is_nested()) and not is_list_column(cells):
        name_lists = [cell if isinstance(cell, str | None) else _list_names(cell) for cell in cells.to_list()]
        table.cells = table.cells.with_columns(pl.Series(column, name_lists, pl.Object))


def parse_text_lists(table: SourceTable, column: str) -> pl.Series:
    """Return a column as lists of nonempty strings in Unicode NFC form."""
    text_lists = _parse_lists(table, column).list.eval(pl.element().str.normalize("NFC"))
    _check_text_lengths(table, column, text_lists.list.join(""))
    return text_lists


def parse_id_lists(table: SourceTable, column: str) -> pl.Series:
    """Return a column as lists of nonempty, unmodified ids."""
    id_lists = _parse_lists(table, column)
    check_id_lengths(table, column, id_lists)
    return id_lists


def check_id_lengths(table: SourceTable, column: str, id_lists: pl.Series) -> None:
    """Reject the rows whose list in `id_lists` contains an id that exceeds `MAX_ID_BYTES`."""
    max_bytes = id_lists.list.eval(pl.element().str.len_bytes()).list.max()
    table.reject_rows(
        max_bytes > MAX_ID_BYTES, column, f"contains an id over {MAX_ID_BYTES} bytes; shorten it"
    )


def parse_booleans(table: SourceTable, column: str) -> pl.Series:
    """Return a column of true/false, yes/no or 1/0 values as Booleans."""
    cells = normalize_missing(parse_strings(table, column)).str.to_lowercase()
    booleans = cells.replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)
    table.reject_rows(
        booleans.is_null() & cells.is_not_null(), column, "is not a Boolean; write true or false"
    )
    return booleans


def try_parse_flags(cells: pl.Series) -> pl.Series | None:
    """Return a nonempty column of Boolean values as Booleans, or else None. WooCommerce's -1 and 2 are false."""
    if not (cells.dtype in (pl.String, pl.Boolean) or cells.dtype.is_numeric()):
        return None
    texts = normalize_missing(cells.cast(pl.String)).str.to_lowercase().str.strip_prefix("'")
    flags = texts.replace_strict(_BOOLEANS | {"-1": False, "2": False}, default=None, return_dtype=pl.Boolean)
    return flags if 0 < flags.count() == texts.count() else None


def is_list_column(cells: pl.Series) -> bool:
    """Return whether the source stores `cells` as flat lists. A JSON column may also contain strings."""
    dtype = cells.dtype
    if dtype == pl.Object:
        return not _find_non_text_cells(cells).any()
    return isinstance(dtype, pl.List | pl.Array) and not (dtype.inner.is_nested() or dtype.inner == pl.Binary)


def _list_names(value: object) -> list[object]:
    if isinstance(value, list):
        return [name for element in value for name in _list_names(element)]
    return [value.get("name", value) if isinstance(value, dict) else value]


def _check_text_lengths(table: SourceTable, column: str, texts: pl.Series) -> None:
    is_too_long = texts.str.len_chars() > MAX_TEXT_CHARS
    table.reject_rows(is_too_long, column, f"is over {MAX_TEXT_CHARS:,} characters; shorten it")


def _find_non_text_cells(cells: pl.Series) -> pl.Series:
    """Return a mask of the cells that are not null, a string, or a list of strings and nulls."""
    cell_lists = (cell if isinstance(cell, list) else [cell] for cell in cells.to_list())
    is_text = [all(isinstance(element, str | None) for element in elements) for elements in cell_lists]
    return ~pl.Series(is_text, dtype=pl.Boolean)


def _parse_lists(table: SourceTable, column: str) -> pl.Series:
    cells = table.cells[column]
    if not is_list_column(cells):
        if cells.dtype == pl.Object or cells.dtype.is_nested():
            table.reject_rows(
                _find_non_text_cells(cells), column, 'is not a list of strings; write it as ["a", "b"]'
            )
        cells = parse_strings(table, column)
    if not cells.dtype.is_nested():
        cell_lists = [_split_list(cell) if isinstance(cell, str) else cell for cell in cells.to_list()]
        cells = pl.Series(column, cell_lists, pl.List(pl.String))
    return cells.cast(pl.List(pl.String)).list.eval(pl.element().filter(pl.element() != ""))


def _split_list(cell: str) -> list[str]:
    """Split `a|b`, `a; b`, or a JSON or Python list literal. Commas do not split, as names contain them."""
    if cell.startswith("[") and cell.endswith("]"):
        for parse_literal in _LIST_LITERAL_PARSERS:
            try:
                # Encoding fails on an unpaired surrogate, which Polars cannot store.
                return [
                    str(element).encode().decode() for element in parse_literal(cell) if element is not None
                ]
            except ValueError, SyntaxError, TypeError, RecursionError:
                continue
    return [element.strip() for element in _LIST_SEPARATOR_PATTERN.split(cell) if element.strip()]
