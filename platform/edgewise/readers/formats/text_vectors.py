"""Reads vectors from text: an id and its components on each line, separated by tabs (MIND) or spaces (word2vec)."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from edgewise.errors import InvalidInput
from edgewise.readers.formats import files
from edgewise.readers.formats.row_splitting import split_rows
from edgewise.readers.messages import format_value
from edgewise.readers.options import Options
from edgewise.readers.parsing import values
from edgewise.readers.source_table import SourceTable
from edgewise.readers.tables import VECTOR_DTYPE


def read_text_vectors(paths: Sequence[Path], options: Options) -> list[pl.DataFrame]:
    """Return one frame per file, with the columns `id` and `vector`.

    Raises:
        InvalidInput: A line is malformed, or the vectors do not all have the same dimension.
    """
    frames = [_read_vector_file(path, options.encoding) for path in paths]
    dimensions = [len(frame["vector"][0]) for frame in frames]
    for path, dimension in zip(paths, dimensions, strict=True):
        if dimension != dimensions[0]:
            raise InvalidInput(
                f"{path} has vectors of dimension {dimension}, but {paths[0]} has dimension {dimensions[0]}; "
                "load only one of them."
            )
    return frames


def _read_vector_file(path: Path, encoding: str) -> pl.DataFrame:
    text = files.read_concatenated_text(path, encoding)
    # The default options have no reject log: invalid lines of a vector file cannot be skipped.
    rows = split_rows(path, text, "\t" if "\t" in text else " ", Options())
    if rows.is_empty():
        raise InvalidInput(f"{path} contains only empty cells; export it again.")
    # MIND ends each line with a tab, which yields an empty cell.
    components = pl.col("cells").list.slice(1).list.eval(pl.element().filter(pl.element() != ""))
    rows = rows.select("line", id=pl.col("cells").list.first(), components=components)
    rows = _drop_word2vec_header(path, rows)

    table = SourceTable(path, rows.select("id"), rows["line"])
    lengths = rows["components"].list.len()
    table.reject_rows(lengths == 0, "id", "has no numbers after it; separate them with tabs or spaces")
    dimension = lengths.mode().sort()[-1]
    table.reject_rows(
        lengths != dimension,
        "id",
        f"does not have {dimension} numbers like the other vectors; correct the line",
    )
    cells = rows["components"].explode()
    numbers = cells.cast(pl.Float32, strict=False)
    invalid_indices = (~numbers.is_finite()).fill_null(True).arg_true()
    if len(invalid_indices):
        row_index, component_index = divmod(invalid_indices[0], dimension)
        raise InvalidInput(
            f"{path}, {table.format_position(row_index)}, column {component_index + 2}: "
            f"{format_value(cells[invalid_indices[0]])} is not a finite number; write it like -0.25."
        )
    vectors = numbers.reshape((-1, dimension)).cast(VECTOR_DTYPE)
    return pl.DataFrame({"id": values.parse_ids(table, "id"), "vector": vectors})


def _drop_word2vec_header(path: Path, rows: pl.DataFrame) -> pl.DataFrame:
    """Validate and remove a first line that declares the vector count and the dimension, if there is one."""
    line_number, first_cell, other_cells = rows.row(0)
    declared_count, _, declared_dimension = " ".join([first_cell, *other_cells]).partition(" ")
    vector_count = rows.height - 1
    if not vector_count or not declared_count.isdecimal():
        return rows
    if declared_dimension != str(len(rows["components"][1])):
        return rows
    if int(declared_count) != vector_count:
        raise InvalidInput(
            f"{path}, line {line_number}: the header declares {declared_count} vectors, "
            f"but the file has {vector_count}; copy the file again or remove this line."
        )
    return rows[1:]
