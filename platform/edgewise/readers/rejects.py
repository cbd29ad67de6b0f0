"""Records the invalid rows that a load skips, and writes them to CSV files that can be corrected and loaded."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import polars as pl

from edgewise.data.table_export import escape_formulas
from edgewise.readers.spool import FrameSpool

type PositionUnit = Literal["line", "row", "record"]

#: The leading columns of a rejects file, which a load ignores. They precede the source columns so that a row
#: with too many cells keeps all of them.
METADATA_COLUMNS = ("rejected_line", "rejected_reason")
_ERROR_SCHEMA = {"position": pl.Int64(), "reason": pl.String(), "cells": pl.List(pl.String)}
#: Sorting holds all errors in memory, so a larger number of errors stays in the order of detection.
_MAX_SORTED_ROW_COUNT = 200_000


class RowError(NamedTuple):
    """An invalid row: its 1-based position in the source, the rejection reason, and its original cells."""

    position: int
    reason: str
    cells: Sequence[str | None]


@dataclass
class RejectedRows:
    """The invalid rows of one source. Iteration yields a `RowError` for each row.

    Attributes:
        header: The column names of the source.
        position_unit: What `RowError.position` counts.
        separator: The cell separator of the source. A semicolon is preserved in the rejects file, because it
            affects how `1.234` is parsed.
        errors: Frames with the fields of `RowError` as columns.
    """

    header: Sequence[str]
    position_unit: PositionUnit
    separator: str
    errors: FrameSpool = field(default_factory=FrameSpool)

    def __iter__(self) -> Iterator[RowError]:
        for frame in self._iter_frames():
            yield from map(RowError._make, frame.iter_rows())

    def write_csv(self, path: Path) -> None:
        """Write the rows to a new CSV file, with a byte-order mark so that Excel detects UTF-8.

        Raises:
            FileExistsError: `path` exists.
        """
        header = pl.Series([*METADATA_COLUMNS, *self.header])
        output_cells = pl.concat_list(pl.col("position").cast(pl.String), "reason", "cells")
        escaped_cells = output_cells.list.eval(escape_formulas(pl.element()))
        with path.open("x", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file, delimiter=";" if self.separator == ";" else ",")
            writer.writerow(pl.select(escape_formulas(pl.lit(header))).to_series())
            for frame in self._iter_frames():
                writer.writerows(frame.select(escaped_cells).to_series().to_list())

    def _iter_frames(self) -> Iterator[pl.DataFrame]:
        if self.errors.row_count > _MAX_SORTED_ROW_COUNT:
            yield from self.errors
        else:
            yield pl.concat(self.errors).sort("position", maintain_order=True)


@dataclass
class RejectLog:
    """The invalid rows of one load.

    Attributes:
        rows_by_source: The rows of each source that has any, keyed by its path or query name.
    """

    rows_by_source: dict[str, RejectedRows] = field(default_factory=dict)

    @property
    def row_count(self) -> int:
        """The number of invalid rows in all sources."""
        return sum(rejected_rows.errors.row_count for rejected_rows in self.rows_by_source.values())

    def add_errors(
        self,
        path: Path | str,
        errors: Sequence[RowError],
        position_unit: PositionUnit,
        *,
        separator: str = "",
        header: Sequence[str] = (),
    ) -> None:
        """Record one or more invalid rows of a source. Omit `header` if it is not known yet."""
        rejected_rows = self.rows_by_source.setdefault(
            str(path), RejectedRows(header, position_unit, separator)
        )
        if header:
            rejected_rows.header = header
        columns = dict(zip(_ERROR_SCHEMA, zip(*errors, strict=True), strict=True))
        rejected_rows.errors.append(pl.DataFrame(columns, _ERROR_SCHEMA))

    def set_header(self, path: Path | str, header: Sequence[str]) -> None:
        """Set the column names of the rows that were recorded before the header was known."""
        if rejected_rows := self.rows_by_source.get(str(path)):
            rejected_rows.header = header

    def write_files(self, output_directory: Path) -> dict[str, Path]:
        """Write a rejects file for each source in `rows_by_source`, without overwriting an existing file.

        Returns:
            The new paths, keyed like `rows_by_source`. They are named `STEM.rejects.csv`, `STEM.rejects-2.csv`, etc.
        """
        output_paths = {}
        for source_name, rejected_rows in self.rows_by_source.items():
            stem = Path(Path(source_name).name.removesuffix(".gz")).stem
            output_paths[source_name] = _write_unique_file(rejected_rows, output_directory, stem)
        return output_paths


def _write_unique_file(rejected_rows: RejectedRows, output_directory: Path, stem: str) -> Path:
    path = output_directory / f"{stem}.rejects.csv"
    file_number = 1
    while True:
        try:
            rejected_rows.write_csv(path)
        except FileExistsError:
            file_number += 1
            path = output_directory / f"{stem}.rejects-{file_number}.csv"
        else:
            return path
