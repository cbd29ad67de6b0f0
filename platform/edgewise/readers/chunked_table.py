"""Converts a source of any size chunk by chunk, with column formats inferred from all of its rows."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import polars as pl

from edgewise.readers.parsing.columns import ColumnSchema
from edgewise.readers.source_table import ColumnStatistics, SourceTable
from edgewise.readers.spool import FrameSpool


class ChunkedTable:
    """The chunks of one source, spooled so that they can be read more than once.

    Args:
        chunks: At least one chunk. The chunks are consumed immediately and may have different columns.
        schema: The fields to look for among the columns.

    Attributes:
        header: A table without rows that has the columns of all chunks and collects their notes.
        field_columns: The source column of each field that is present.
        statistics: The row counts over all chunks. They are complete after the first pass of `convert_chunks`.
    """

    def __init__(self, chunks: Iterable[SourceTable], schema: ColumnSchema) -> None:
        self._cells = FrameSpool()
        self._positions = FrameSpool()
        self._json_columns: list[list[str]] = []
        self.statistics = ColumnStatistics()
        columns: dict[str, None] = {}
        notes: dict[str, None] = {}
        for chunk in chunks:
            self._append_chunk(chunk)
            columns |= dict.fromkeys(chunk.cells.columns)
            notes |= dict.fromkeys(chunk.notes)
        self._columns = list(columns)
        empty_cells = pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
        self.header = replace(chunk, cells=empty_cells, positions=chunk.positions.clear(), notes=list(notes))
        self.field_columns = schema.resolve_columns(self.header)

    @property
    def chunk_count(self) -> int:
        """The number of chunks."""
        return len(self._json_columns)

    def convert_chunks(self, convert: Callable[[SourceTable], pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Yield the converted valid rows of each chunk, with their index in the chunk in the column `row`.

        `convert` runs twice on each chunk: the first pass only collects `statistics`.
        """
        for chunk_index in range(self.chunk_count):
            convert(self._load_chunk(chunk_index))
        self.statistics.is_collecting = False
        for chunk_index in range(self.chunk_count):
            chunk = self._load_chunk(chunk_index)
            frame, row_indices = chunk.convert_valid_rows(convert)
            self.header.notes += [
                note for note in dict.fromkeys(chunk.notes) if note not in self.header.notes
            ]
            yield frame.with_columns(row=row_indices)

    def _append_chunk(self, chunk: SourceTable) -> None:
        # Arrow has no type for a column of mixed JSON values, so such a column is spooled as JSON text.
        encoded_columns = [
            pl.Series(column.name, list(map(json.dumps, column.to_list())))
            for column in chunk.cells
            if column.dtype == pl.Object
        ]
        self._cells.append(chunk.cells.with_columns(encoded_columns))
        self._positions.append(chunk.positions.to_frame())
        self._json_columns.append([column.name for column in encoded_columns])

    def _load_chunk(self, chunk_index: int) -> SourceTable:
        """Return a chunk with all columns of the source; those that it lacks are null."""
        cells = self._cells[chunk_index]
        positions = self._positions[chunk_index].to_series()
        null_column = pl.repeat(None, len(positions), dtype=pl.String, eager=True)
        columns = {}
        for name in self._columns:
            if name in self._json_columns[chunk_index]:
                columns[name] = pl.Series(name, list(map(json.loads, cells[name])), pl.Object)
            else:
                columns[name] = cells.get_column(name, default=null_column)
        return replace(
            self.header,
            cells=pl.DataFrame(columns),
            positions=positions,
            notes=[],
            statistics=self.statistics,
        )
