"""Reads delimited text whose header is optional. Without a header, the position of a cell determines its field."""

import re
from collections.abc import Sequence
from pathlib import Path

from edgewise.readers.formats import delimited, files
from edgewise.readers.formats.raw_table import RawTable, to_source_table
from edgewise.readers.formats.row_splitting import split_line, split_rows
from edgewise.readers.options import Options
from edgewise.readers.parsing.columns import ColumnSchema, normalize_name
from edgewise.readers.source_table import SourceTable

#: Quoting as spreadsheets and pandas write it: quotes around one of the first two cells of a line, a doubled
#: quote in a cell, or quotes around a last cell that contains a tab or a line break.
_QUOTED_CELL_PATTERN = re.compile(r'\n(?:[^\t\n]*\t)?"|\t"[^"\t\n]*(?:""|[\t\n][^"\t\n]*"\n)')


def read_table(path: Path, schema: ColumnSchema, options: Options) -> SourceTable:
    """Read a file that has either a header or all fields of `schema` in declaration order."""
    return to_source_table(read_raw_table(path, schema, schema.fields, options))


def read_raw_table(
    path: Path,
    schema: ColumnSchema,
    default_header: Sequence[str],
    options: Options,
    separators: str = "\t,;|",
) -> RawTable:
    """Read a file without validating the widths of its rows.

    In tab-separated text, quotes are read literally unless the file has the quoting of a CSV writer.

    Args:
        path: The file to read.
        schema: The fields that a header may name.
        default_header: The column names of a file that has no header.
        options: The options of the load.
        separators: The candidate separators for a file that has no header.
    """
    text = files.read_concatenated_text(path, options.encoding)
    lines = delimited.get_sample_lines(text)
    has_quoted_cells = '"' in text and bool(_QUOTED_CELL_PATTERN.search("\n" + text))
    location = delimited.find_header(lines, schema, options)
    if _is_header(lines, location, schema, options):
        quoting = has_quoted_cells or location.separator != "\t"
        return delimited.parse_raw_table(path, text, location, options, quoting)
    separator = _detect_separator(lines, separators, len(default_header))
    rows = split_rows(path, text, separator, options, quoting=has_quoted_cells or separator != "\t")
    return RawTable(path, default_header, rows, separator, options, has_header_row=False)


def _is_header(
    lines: list[str], location: delimited.HeaderLocation, schema: ColumnSchema, options: Options
) -> bool:
    field_columns = schema.match_columns(split_line(lines[location.line_index], location.separator), options)
    if field_columns.keys() >= set(schema.required_fields):
        return True
    # A first line that names only some fields is also a header, and is rejected later for the missing fields.
    is_first_line = not "".join(lines[: location.line_index]).strip()
    has_exact_name = any(normalize_name(column) == field for field, column in field_columns.items())
    return is_first_line and (len(field_columns) > 1 or has_exact_name)


def _detect_separator(lines: list[str], separators: str, column_count: int) -> str:
    """Return the tab if a line contains one, else the separator that gives most lines `column_count` cells."""
    if "\t" in separators and any("\t" in line.strip() for line in lines):
        return "\t"

    def count_matching_lines(separator: str) -> int:
        return sum(len(split_line(line.rstrip(" "), separator)) == column_count for line in lines)

    return max(separators, key=count_matching_lines)
