"""Parses numbers that have a decimal point or a decimal comma. The mark is inferred from the entire column."""

import polars as pl

from edgewise.readers.parsing import values
from edgewise.readers.parsing.format_inference import select_best_parse
from edgewise.readers.source_table import SourceTable

_FULL_WIDTH_OFFSET = 0xFEE0
#: Maps the typographic minus and the full-width signs and digits of East Asian keyboards to ASCII.
_ASCII_REPLACEMENTS = {"\u2212": "-"} | {
    chr(ord(char) + _FULL_WIDTH_OFFSET): char for char in "+,-.0123456789"
}
#: The decimal separator and the thousands separator for each decimal mark.
_SEPARATORS = {"point": (".", ","), "comma": (",", ".")}


def parse_numbers(table: SourceTable, column: str) -> pl.Series:
    """Return a column as finite Float64 values, with null for missing values.

    Raises:
        InvalidInput: A cell is not a finite number, or the decimal mark of the column is ambiguous.
    """
    cells = table.cells[column]
    if cells.dtype.is_numeric():
        numbers = cells.cast(pl.Float64)
    else:
        cells = values.normalize_missing(values.parse_strings(table, column))
        numbers, is_ambiguous = try_parse_numbers(table, column, cells)
        table.reject_rows(
            numbers.is_null() & cells.is_not_null(),
            column,
            "is not a number; write it like 4.5, with one decimal mark for the whole column",
        )
        table.reject_column(
            is_ambiguous,
            column,
            "is ambiguous, because its separator can be a thousands separator or a decimal mark; "
            "set the decimal mark with --decimal point or --decimal comma",
        )
    table.reject_rows(
        ~numbers.is_finite(), column, "is not a finite number; correct it or leave the cell empty"
    )
    return numbers


def try_parse_numbers(table: SourceTable, column: str, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Parse the strings `cells` of a column without rejecting any row.

    Returns:
        The Float64 values, null where a cell is not a number, and a Boolean mask of the cells whose value
        depends on an undetermined decimal mark, such as `1,234`.
    """
    unique_cells = cells.unique()
    candidates = {
        mark: cells.replace_strict(unique_cells, _parse_with_separators(unique_cells, *separators)).cast(
            pl.Float64
        )
        for mark, separators in _SEPARATORS.items()
    }
    numbers, is_ambiguous = select_best_parse(table, column, "decimal mark", list(candidates.values()))
    is_localized = candidates["comma"].is_not_null() & cells.cast(pl.Float64, strict=False).is_null()
    (localized_count,) = table.count_source_rows(column, "localized numbers", is_localized)
    decimal_mark = table.decimal_marks.get(column) or table.options.decimal
    if not decimal_mark and not localized_count and column not in table.decimal_marks:
        decimal_mark = "point"
    if decimal_mark:
        return candidates[decimal_mark], pl.repeat(False, len(cells), eager=True)
    return numbers, is_ambiguous


def _parse_with_separators(cells: pl.Series, decimal_separator: str, thousands_separator: str) -> pl.Series:
    # Apostrophes and spaces separate thousands with either decimal mark.
    grouping_pattern = rf"[{thousands_separator}'\u2019\p{{Zs}}]"
    integer_pattern = rf"[1-9]\d{{0,2}}({grouping_pattern}\d{{3}})+|\d*"
    number_pattern = (
        rf"(?i)^[+-]?(({integer_pattern})([{decimal_separator}]\d*)?(e[+-]?\d+)?|nan|inf(inity)?)$"
    )
    cells = cells.str.replace_many(_ASCII_REPLACEMENTS)
    is_number = cells.str.contains(number_pattern)
    literals = cells.str.replace_all(grouping_pattern, "").str.replace(decimal_separator, ".", literal=True)
    return literals.cast(pl.Float64, strict=False).set(~is_number, None)
