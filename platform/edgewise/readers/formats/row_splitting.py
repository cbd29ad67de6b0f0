"""Splits delimited text into rows and cells, keeping the line number of each row.

The Polars CSV parser is not used, because it reports no line numbers and silently pads short rows.
"""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import polars as pl

from edgewise.errors import InvalidInput
from edgewise.readers.messages import format_value
from edgewise.readers.options import Options
from edgewise.readers.rejects import RowError
from edgewise.readers.spool import FrameSpool

#: A quoted cell that continues for more characters than this is treated as unclosed.
_MAX_ROW_LENGTH = 2**24
#: Joins the cells of a parsed row. `files.read_text_blocks` rejects text that contains it.
_INTERNAL_SEPARATOR = "\0"
# Cell lengths are checked later by column, with a more specific message than that of the csv module.
csv.field_size_limit(2**31 - 1)


class _ParsedBlock(NamedTuple):
    """Unsplit rows (`line`, `cells`), rows with invalid quoting, and trailing text whose quote is still open."""

    rows: pl.DataFrame
    errors: list[RowError]
    remainder: str


def split_line(line: str, separator: str) -> list[str]:
    """Return the cells of one line, tolerating invalid quoting."""
    return next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "), [])


def split_rows(
    path: Path, text: str, separator: str, options: Options, *, first_line: int = 1, quoting: bool = True
) -> pl.DataFrame:
    """Return all rows of `text` as one frame. See `split_row_chunks`."""
    return pl.concat(
        split_row_chunks(path, [text], separator, options, first_line=first_line, quoting=quoting)
    )


def split_row_chunks(
    path: Path,
    blocks: Iterable[str],
    separator: str,
    options: Options,
    *,
    first_line: int = 1,
    quoting: bool = True,
) -> Iterator[pl.DataFrame]:
    """Split blocks of complete lines into rows, omitting blank rows.

    Args:
        path: The path of the file, for error messages.
        blocks: Consecutive blocks of the text.
        separator: The cell separator. It must be one character if `quoting` is true.
        options: The options of the load.
        first_line: The line number at which the first block starts.
        quoting: Whether double quotes enclose cells. Tab-separated text often has no quoting, so its quotes are
            read literally if any row has invalid quoting.

    Yields:
        Frames with `line` (the first physical line of the row) and `cells` (a list of stripped strings).

    Raises:
        InvalidInput: A row has invalid quoting and `options.rejects` is None.
    """
    if quoting and separator == "\t":
        spool = FrameSpool(pl.DataFrame({"text": [block]}) for block in blocks)
        quoted_results = _split_blocks((frame.item() for frame in spool), separator, first_line, quoting=True)
        quoting = not any(errors for _, errors in quoted_results)
        blocks = (frame.item() for frame in spool)
    for rows, errors in _split_blocks(blocks, separator, first_line, quoting):
        if errors:
            if options.rejects is None:
                raise InvalidInput(f"{path}, line {errors[0].position}: {errors[0].reason}.")
            options.rejects.add_errors(path, errors, "line", separator=separator)
        yield rows


def _split_blocks(
    blocks: Iterable[str], separator: str, first_line: int, quoting: bool
) -> Iterator[tuple[pl.DataFrame, list[RowError]]]:
    """Yield the rows and errors of each block. A row whose quote is still open moves to the next block."""
    remainder = ""
    # The final None flushes the remainder.
    for block in chain(blocks, [None]):
        text = remainder + (block or "")
        if quoting and '"' in text:
            rows, errors, remainder = _parse_quoted_block(text, separator, first_line, is_last=block is None)
            cell_separator = _INTERNAL_SEPARATOR
        else:
            rows, errors, remainder = _parse_unquoted_block(text, first_line)
            cell_separator = separator
        first_line += text.count("\n") - remainder.count("\n")
        has_content = pl.col("cells").str.contains(rf"[^\s\x{ord(cell_separator[0]):02x}]")
        cells = pl.col("cells").str.split(cell_separator).list.eval(pl.element().str.strip_chars())
        yield rows.filter(has_content).with_columns(cells), errors


def _parse_unquoted_block(text: str, first_line: int) -> _ParsedBlock:
    rows = pl.Series("cells", [text]).str.split("\n").explode().to_frame().with_row_index("line")
    return _ParsedBlock(rows.with_columns(pl.col("line").cast(pl.Int64) + first_line), [], "")


def _parse_quoted_block(text: str, separator: str, first_line: int, is_last: bool) -> _ParsedBlock:
    """Parse with the csv module, restarting after each invalid line. Cells are joined by a null character."""
    lines = io.StringIO(text).readlines()
    line_numbers = []
    joined_rows = []
    errors = []
    remainder = ""
    line_index = 0
    while line_index < len(lines):
        start_index = line_index
        remaining_lines = map(lines.__getitem__, range(start_index, len(lines)))
        reader = csv.reader(remaining_lines, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                line_numbers.append(first_line + line_index)
                joined_rows.append(_INTERNAL_SEPARATOR.join(cells))
                line_index = start_index + reader.line_num
        except csv.Error as error:
            may_continue = not is_last and "end of data" in str(error)
            if may_continue and sum(map(len, lines[line_index:])) < _MAX_ROW_LENGTH:
                remainder = "".join(lines[line_index:])
                break
            line = lines[line_index].rstrip("\n")
            reason = (
                f"a quote in {format_value(line)} is not closed at the end of its cell; "
                'enclose the cell in quotes and write a quote inside it as ""'
            )
            errors.append(RowError(first_line + line_index, reason, line.split(separator)))
            line_index += 1
    rows = pl.DataFrame({"line": line_numbers, "cells": joined_rows}, {"line": pl.Int64, "cells": pl.String})
    return _ParsedBlock(rows, errors, remainder)
