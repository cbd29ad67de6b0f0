"""Reads Excel and OpenDocument workbooks. Each cell becomes the text that a lossless CSV export would contain."""

import io
import re
import zipfile
from pathlib import Path

import fastexcel
import polars as pl

from edgewise.errors import InvalidInput
from edgewise.readers.formats import decompression, files, worksheet_limits
from edgewise.readers.formats.raw_table import SAMPLE_ROW_COUNT, RawTable
from edgewise.readers.messages import format_names, format_value
from edgewise.readers.options import DecimalMark, Options
from edgewise.readers.parsing.columns import ColumnSchema, HeaderScore

_ERROR_CELL_PATTERN = re.compile(rb'<c r="(\w+)"[^>]* t="e"')


def read_raw_table(path: Path, schema: ColumnSchema, options: Options) -> RawTable:
    """Read the worksheet that `options.sheet` names, or else the only visible one with the required columns.

    Raises:
        InvalidInput: The workbook is unreadable, or the worksheet is missing, empty or ambiguous.
    """
    with files.open_binary(path) as file:
        data = file.read()
    decompression.check_workbook(path, data)
    worksheet_limits.check_worksheets(path, data)
    try:
        workbook = fastexcel.read_excel(data)
        sheet_name = _select_sheet(path, workbook, schema, options)
        rows = _read_rows(workbook, sheet_name)
    except fastexcel.FastExcelError:
        raise InvalidInput(
            f"{path}: the workbook is truncated, corrupt or password-protected; save it again, or as CSV UTF-8."
        ) from None
    if rows.is_empty():
        raise InvalidInput(
            f"{path}: the sheet {format_value(sheet_name)} is empty; select another with --sheet."
        )

    header_index, _ = _find_header(rows, schema, options)
    notes = []
    if len(workbook.sheet_names) > 1:
        notes.append(f"read the sheet {format_value(sheet_name)}")
    if header_index:
        notes.append(f"skipped {header_index} row(s) above the header")
    if error_cells := _find_error_cells(data):
        notes.append(
            f"{len(error_cells)} cell(s) of the workbook, such as {error_cells[0]}, "
            "contain an error and were read as empty"
        )
    header = rows["cells"][header_index].to_list()
    # Numeric cells are rendered with a decimal point. Only numbers that are stored as text can be ambiguous.
    fractional_indices = rows["fractional_indices"].explode().unique().to_list()
    decimal_marks: dict[str, DecimalMark | None] = {
        column: "point" if index in fractional_indices else None for index, column in enumerate(header)
    }
    return RawTable(
        path,
        header,
        rows.drop("fractional_indices")[header_index + 1 :],
        separator="",
        options=options,
        notes=tuple(notes),
        position_unit="row",
        decimal_marks=decimal_marks,
    )


def _find_error_cells(data: bytes) -> list[str]:
    """Return the references of .xlsx cells with an error such as #DIV/0!, which fastexcel reads as empty."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return []
    cell_references = []
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member_name in archive.namelist():
            if not member_name.startswith("xl/worksheets/sheet"):
                continue
            xml = archive.read(member_name)
            if b't="e"' in xml:
                cell_references += [reference.decode() for reference in _ERROR_CELL_PATTERN.findall(xml)]
    return cell_references


def _select_sheet(path: Path, workbook: fastexcel.ExcelReader, schema: ColumnSchema, options: Options) -> str:
    sheet_names = workbook.sheet_names
    if options.sheet is not None:
        # A name takes precedence over a number.
        names_by_selector = {str(number): name for number, name in enumerate(sheet_names, 1)}
        names_by_selector |= {name.casefold(): name for name in sheet_names}
        if selected_name := names_by_selector.get(options.sheet.casefold()):
            return selected_name
        raise InvalidInput(
            f"{path} has no sheet {format_value(options.sheet)}; its sheets are {format_names(sheet_names)}."
        )
    if len(sheet_names) == 1:
        return sheet_names[0]
    nonempty_names = []
    matching_names = []
    for name in sheet_names:
        if workbook.load_sheet(name, n_rows=0).visible != "visible":
            continue
        sample_rows = _read_rows(workbook, name, SAMPLE_ROW_COUNT)
        if sample_rows.is_empty():
            continue
        nonempty_names.append(name)
        _, score = _find_header(sample_rows, schema, options)
        if score.has_required_fields and score.field_count > 0:
            matching_names.append(name)
    candidate_names = matching_names or nonempty_names
    if len(candidate_names) > 1:
        raise InvalidInput(f"{path} has the sheets {format_names(candidate_names)}; select one with --sheet.")
    return (candidate_names or sheet_names)[0]


def _find_header(rows: pl.DataFrame, schema: ColumnSchema, options: Options) -> tuple[int, HeaderScore]:
    """Return the index and score of the first row with the best header score."""
    scores = [schema.score_header(cells, options) for cells in rows["cells"].head(SAMPLE_ROW_COUNT).to_list()]
    best_score = max(scores)
    return scores.index(best_score), best_score


def _read_rows(
    workbook: fastexcel.ExcelReader, sheet_name: str, max_row_count: int | None = None
) -> pl.DataFrame:
    """Return the nonblank rows: `line`, `cells`, and `fractional_indices` of the non-integer numeric cells."""
    as_strings, as_floats, as_booleans = (
        workbook.load_sheet(
            sheet_name, header_row=None, skip_rows=0, n_rows=max_row_count, dtypes=dtype
        ).to_polars()
        for dtype in ("string", "float", "boolean")
    )
    if not as_strings.width:
        return pl.DataFrame()
    # Text such as "1.2" converts to a float but not to a Boolean, which distinguishes it from a numeric cell.
    numeric_columns = [as_floats[name].set(as_booleans[name].is_null(), None) for name in as_strings.columns]
    rows = pl.select(
        cells=pl.concat_list(map(_render_cells, as_strings, numeric_columns, strict=True)),
        fractional_indices=pl.concat_list(
            pl.when(pl.lit(numbers) % 1 != 0).then(index) for index, numbers in enumerate(numeric_columns)
        ),
    )
    return rows.with_row_index("line", 1).filter(pl.col("cells").list.join("") != "")


def _render_cells(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """Return the text of one column. `numbers` has the value of each numeric cell, and null for the others."""
    # A worksheet stores 15 significant digits. Scientific notation keeps a longer number from passing as an id.
    magnitudes = numbers.abs()
    extreme_indices = ((magnitudes >= 1e15) | magnitudes.is_between(0, 1e-4, "none")).arg_true()
    if len(extreme_indices):
        texts = texts.scatter(
            extreme_indices, [f"{number:.15G}" for number in numbers.gather(extreme_indices)]
        )
    # A time of day is stored as a timestamp on the day before the 1900 epoch.
    texts = texts.str.replace(r"^1899-12-3[01] (\d\d:)", "$1")
    # Excel escapes a carriage return as _x000D_.
    texts = texts.str.replace_all("_x000D_", "", literal=True)
    return texts.str.strip_chars().fill_null("")
