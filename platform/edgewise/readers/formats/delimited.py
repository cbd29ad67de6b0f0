"""Reads CSV and similar delimited text, detecting the separator and the header line."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

import polars as pl

from edgewise.errors import InvalidInput
from edgewise.readers.formats import files
from edgewise.readers.formats.raw_table import (
    SAMPLE_ROW_COUNT,
    RawTable,
    detect_padded_width,
    to_source_table,
)
from edgewise.readers.formats.row_splitting import split_line, split_row_chunks, split_rows
from edgewise.readers.options import Options
from edgewise.readers.parsing.columns import ColumnSchema, HeaderScore
from edgewise.readers.source_table import SourceTable

_SEPARATORS = ",\t;|"


class HeaderLocation(NamedTuple):
    """The 0-based index of the header line, and the separator of its cells."""

    line_index: int
    separator: str


def read_table(path: Path, schema: ColumnSchema, options: Options) -> SourceTable:
    """Read an entire file as one table."""
    return to_source_table(read_raw_table(path, schema, options))


def read_raw_table(path: Path, schema: ColumnSchema, options: Options) -> RawTable:
    """Read an entire file without validating the widths of its rows."""
    text = files.read_text(path, options.encoding)
    header_location = find_header(get_sample_lines(text), schema, options)
    return parse_raw_table(path, text, header_location, options)


def read_chunks(path: Path, schema: ColumnSchema, options: Options) -> Iterator[SourceTable]:
    """Yield a file as one or more tables of about `options.chunk_size` characters each."""
    blocks = files.read_text_blocks(path, options.encoding, options.chunk_size)
    leading_text = ""
    for block in blocks:
        leading_text += block
        if leading_text.count("\n") >= SAMPLE_ROW_COUNT:
            break
    header_index, separator = find_header(get_sample_lines(leading_text), schema, options)
    *preamble_lines, table_text = leading_text.split("\n", header_index)
    row_chunks = split_row_chunks(
        path, chain([table_text], blocks), separator, options, first_line=header_index + 1
    )
    # The first chunk must contain the header and the rows from which padding is detected.
    leading_chunks = []
    for rows in row_chunks:
        leading_chunks.append(rows)
        if sum(map(len, leading_chunks)) > SAMPLE_ROW_COUNT:
            break
    raw_table = _build_raw_table(path, preamble_lines, pl.concat(leading_chunks), separator, options)
    raw_table = replace(raw_table, padded_width=detect_padded_width(raw_table))
    for rows in filter(len, row_chunks):
        yield to_source_table(replace(raw_table, is_last_chunk=False))
        raw_table = replace(raw_table, rows=rows)
    yield to_source_table(raw_table)


def get_sample_lines(text: str) -> list[str]:
    """Return the leading lines of `text` that are searched for the header."""
    return text.split("\n", SAMPLE_ROW_COUNT)[:SAMPLE_ROW_COUNT]


def find_header(lines: list[str], schema: ColumnSchema, options: Options) -> HeaderLocation:
    """Return the line and separator with the best `HeaderScore`. The earliest line wins a tie."""

    def score_location(location: HeaderLocation) -> HeaderScore:
        return schema.score_header(split_line(lines[location.line_index], location.separator), options)

    locations = map(HeaderLocation._make, product(range(len(lines)), _SEPARATORS))
    return max(locations, key=score_location)


def parse_raw_table(
    path: Path, text: str, header_location: HeaderLocation, options: Options, quoting: bool = True
) -> RawTable:
    """Split `text` into the header at `header_location` and the rows below it."""
    header_index, separator = header_location
    *preamble_lines, table_text = text.split("\n", header_index)
    rows = split_rows(path, table_text, separator, options, first_line=header_index + 1, quoting=quoting)
    return _build_raw_table(path, preamble_lines, rows, separator, options)


def _build_raw_table(
    path: Path, preamble_lines: list[str], rows: pl.DataFrame, separator: str, options: Options
) -> RawTable:
    """Return a table whose header is the first of `rows`."""
    if rows.is_empty():
        raise InvalidInput(f"{path} contains only empty cells; export it again.")
    skipped_count = sum(bool(line.strip(_SEPARATORS + " ")) for line in preamble_lines)
    notes = (f"skipped {skipped_count} line(s) above the header",) if skipped_count else ()
    return RawTable(path, rows["cells"][0].to_list(), rows[1:], separator, options, notes)
