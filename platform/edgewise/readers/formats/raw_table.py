"""Aligns the variable-width rows of delimited text or a worksheet with their header."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from edgewise.data.table_export import unescape_formulas
from edgewise.errors import InvalidInput
from edgewise.readers.messages import format_value
from edgewise.readers.options import DecimalMark, Options
from edgewise.readers.rejects import METADATA_COLUMNS, PositionUnit, RowError
from edgewise.readers.source_table import SourceTable

#: The number of leading rows that are examined to find the header and to detect padding.
SAMPLE_ROW_COUNT = 50
_TOTALS_LABEL_PATTERN = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class RawTable:
    """A header and rows whose cell counts are not yet validated. The rows may be one chunk of a file.

    Attributes:
        path: The path of the file.
        header: The column names. A name may be empty.
        rows: The columns `line` (the 1-based position) and `cells` (a list of strings).
        separator: The cell separator, or "" for a worksheet.
        options: The options of the load.
        notes: Notes for the user, without the path prefix.
        has_header_row: False if the file has no header, and its format defines `header`.
        position_unit: What `line` counts.
        padded_width: The result of `detect_padded_width` for the first chunk. None detects it from `rows`.
        is_last_chunk: Whether `rows` ends with the last row of the file.
        decimal_marks: See `SourceTable.decimal_marks`. None derives them from `separator`.
    """

    path: Path
    header: Sequence[str]
    rows: pl.DataFrame
    separator: str
    options: Options
    notes: tuple[str, ...] = ()
    has_header_row: bool = True
    position_unit: PositionUnit = "line"
    padded_width: int | None = None
    is_last_chunk: bool = True
    decimal_marks: Mapping[str, DecimalMark | None] | None = None


def to_source_table(raw_table: RawTable) -> SourceTable:
    """Assign the cells to named columns, omitting repeated headers and a final row of totals.

    Raises:
        InvalidInput: Two columns have the same name, or a row has the wrong number of cells and
            `options.rejects` is None.
    """
    raw_table = _reject_misaligned_rows(raw_table)
    rows = raw_table.rows
    notes = list(raw_table.notes)
    columns: dict[str, pl.Series] = {}
    for column_index, name in enumerate(raw_table.header):
        if name in columns:
            raise InvalidInput(
                f"{raw_table.path}: two columns are named {format_value(name)}; rename or remove one."
            )
        column_cells = _unwrap_text_formulas(rows["cells"].list.get(column_index, null_on_oob=True)).replace(
            "", None
        )
        if name:
            columns[name] = column_cells
        elif column_cells.count():
            notes.append(f"ignored column {column_index + 1}, which has no name")

    is_data_row = _differs_from_header(columns)
    if not is_data_row.all():
        notes.append("skipped repeated header rows")
    if rows.is_empty():
        if raw_table.options.rejects is None:
            notes.append("there are no rows under the header")
    elif raw_table.is_last_chunk and _is_totals_row(rows["cells"][-1].to_list()):
        is_data_row[-1] = False
        notes.append(f"skipped the totals in {raw_table.position_unit} {rows['line'][-1]}")

    cells = pl.DataFrame(columns).filter(is_data_row)
    if tuple(cells.columns[: len(METADATA_COLUMNS)]) == METADATA_COLUMNS:
        cells = cells.drop(METADATA_COLUMNS).select(unescape_formulas(pl.all()))
    # The locales that export semicolon-separated files use the point as a thousands separator.
    default_decimal_marks = dict.fromkeys(columns if raw_table.separator == ";" else ())
    table = SourceTable(
        raw_table.path,
        cells,
        positions=rows["line"].filter(is_data_row),
        position_unit=raw_table.position_unit,
        untyped_columns=frozenset(columns),
        separator=raw_table.separator,
        options=raw_table.options,
        decimal_marks=raw_table.decimal_marks or default_decimal_marks,
    )
    for note in notes:
        table.add_note(note)
    return table


def detect_padded_width(raw_table: RawTable) -> int:
    """Return the maximum valid number of cells in a row.

    Empty cells beyond the header are accepted only as padding, which all sampled rows must have.
    """
    widths = raw_table.rows["cells"].head(SAMPLE_ROW_COUNT).list.len()
    common_width = widths[0] if widths.n_unique() == 1 else 0
    return max(len(raw_table.header), common_width)


def _unwrap_text_formulas(cells: pl.Series) -> pl.Series:
    """Convert `="007"`, with which exports protect leading zeros from spreadsheets, to `007`."""
    if not cells.str.starts_with('="').any():
        return cells
    return cells.str.replace(r'^="([^"]*)"$', "$1")


def _differs_from_header(columns: Mapping[str, pl.Series]) -> pl.Series:
    # Concatenated files repeat their header, including its byte-order mark.
    cell_differs = [
        pl.lit(cells).str.strip_prefix("\ufeff").ne_missing(name) for name, cells in columns.items()
    ]
    return pl.select(pl.any_horizontal(cell_differs)).to_series()


def _is_totals_row(cells: list[str]) -> bool:
    """Return whether a row has a "Total" label, at least one sum, at least one empty cell, and no other text."""
    label, *sums = [cell for cell in cells if cell] or [""]
    if not _TOTALS_LABEL_PATTERN.fullmatch(label):
        return False
    return "" in cells and bool(sums) and not re.search("[a-zA-Z]", "".join(sums))


def _reject_misaligned_rows(raw_table: RawTable) -> RawTable:
    """Remove the rows with a wrong number of cells, whose values may have shifted to other columns."""
    header = raw_table.header
    rows = raw_table.rows
    header_width = max((index + 1 for index, name in enumerate(header) if name), default=0)
    widths = rows["cells"].list.len()
    is_misaligned = widths < header_width
    # The cells of a worksheet, which has no separator, cannot shift.
    if (widths > header_width).any() and raw_table.separator:
        has_extra_values = rows["cells"].list.slice(header_width).list.join("") != ""
        max_width = raw_table.padded_width or detect_padded_width(raw_table)
        is_misaligned |= (widths > max_width) | has_extra_values
    if not is_misaligned.any():
        return raw_table
    reject_log = raw_table.options.rejects
    if reject_log is None:
        line, cells = rows.row(is_misaligned.arg_true()[0])
        reason = _describe_width_error(raw_table, header_width, cells)
        raise InvalidInput(f"{raw_table.path}, line {line}, {reason}.")
    ignored_indices = {
        index for index, name in enumerate(header[:header_width]) if name in ("", *METADATA_COLUMNS)
    }
    errors = []
    for line, cells in rows.filter(is_misaligned).iter_rows():
        recorded_cells = [cell for index, cell in enumerate(cells) if index not in ignored_indices]
        errors.append(RowError(line, _describe_width_error(raw_table, header_width, cells), recorded_cells))
    reject_log.add_errors(raw_table.path, errors, raw_table.position_unit, separator=raw_table.separator)
    return replace(raw_table, rows=rows.filter(~is_misaligned))


def _describe_width_error(raw_table: RawTable, header_width: int, cells: list[str]) -> str:
    separator = raw_table.separator
    if len(cells) < header_width:
        column = format_value(raw_table.header[len(cells)])
        hint = f"write every cell, with a {separator!r} for an empty one"
    else:
        column = str(header_width + 1)
        hint = f"quote any cell that contains a {separator!r}, or add the column to the header"
    if raw_table.has_header_row:
        expected = f"the header has {header_width}"
    else:
        expected = f"a file without a header must have {header_width} ({', '.join(raw_table.header)})"
        hint = f"write exactly these cells, with one {separator!r} between them"
    row_text = format_value(separator.join(cells))
    return f"column {column}: {row_text} has {len(cells)} cell(s), but {expected}; {hint}"
