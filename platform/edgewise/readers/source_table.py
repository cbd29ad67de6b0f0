"""The unparsed cells of one source, with the position of each row for error reporting."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import polars as pl

from edgewise.errors import InvalidInput
from edgewise.readers.messages import format_names, format_value
from edgewise.readers.options import DecimalMark, Options
from edgewise.readers.rejects import PositionUnit, RowError


class InvalidRows(InvalidInput):
    """Rows that have an invalid value in one column. The message describes the first of them.

    Attributes:
        row_indices: The indices of the rows in `SourceTable.cells`.
        column: The name of the source column.
        problem: The text that follows the value in the message, such as "is not a number; ...".
    """

    def __init__(self, message: str, row_indices: pl.Series, column: str, problem: str) -> None:
        super().__init__(message)
        self.row_indices = row_indices
        self.column = column
        self.problem = problem


@dataclass
class ColumnStatistics:
    """Row counts that are summed over all chunks of a source.

    Attributes:
        counts: The counts, keyed by column name and statistic name.
        is_collecting: True during the first pass, in which chunks add to `counts` and no row is rejected.
    """

    counts: dict[tuple[str, str], list[int]] = field(default_factory=dict)
    is_collecting: bool = True


@dataclass(eq=False)
class SourceTable:
    """The cells of one source, or of one chunk of it, before they are mapped to fields and parsed.

    Attributes:
        path: The path of the file or the name of the query, for messages.
        cells: The values, under the column names of the source.
        positions: For each row of `cells`, its 1-based line, row or record number in the source.
        position_unit: What `positions` counts.
        untyped_columns: The text columns for which the format declares no type, so that it may be inferred.
        separator: The cell separator, or "" if the source is not delimited text.
        notes: Sentences that tell the user how the source was interpreted.
        options: The options of the load.
        statistics: The counts that all chunks of the source share. None if this table is the complete source.
        decimal_marks: The decimal mark of each column whose format determines it. A value of None marks a
            column in which the point in `1.234` may be a thousands separator.
    """

    path: Path | str
    cells: pl.DataFrame
    positions: pl.Series
    position_unit: PositionUnit = "line"
    untyped_columns: frozenset[str] = frozenset()
    separator: str = ""
    notes: list[str] = field(default_factory=list)
    options: Options = field(default_factory=Options)
    statistics: ColumnStatistics | None = None
    decimal_marks: Mapping[str, DecimalMark | None] = field(default_factory=dict)

    def add_note(self, text: str) -> None:
        """Append `text` to `notes`, prefixed with the path."""
        self.notes.append(f"{self.path}: {text}.")

    def note_ignored_columns(self, used_columns: Collection[str]) -> None:
        """Add a note that lists the columns that are not in `used_columns`, if there are any."""
        if ignored_columns := [column for column in self.cells.columns if column not in used_columns]:
            self.add_note(f"ignored the column(s) {format_names(ignored_columns)}")

    def format_position(self, row_index: int) -> str:
        """Return the position of a row in the source, such as "line 8"."""
        return f"{self.position_unit} {self.positions[row_index]}"

    def count_source_rows(self, column: str, statistic: str, *masks: pl.Series) -> list[int]:
        """Count the true values of each mask over all chunks of the source.

        Every chunk must request the same statistics, since the totals are collected in the first pass.

        Args:
            column: The column that the masks describe.
            statistic: A name that distinguishes these counts from other counts of `column`.
            *masks: Boolean series with one value per row of this table.
        """
        counts = [int(mask.sum()) for mask in masks]
        if self.statistics is None:
            return counts
        key = (column, statistic)
        if self.statistics.is_collecting:
            totals = self.statistics.counts.get(key, [0] * len(counts))
            self.statistics.counts[key] = [total + count for total, count in zip(totals, counts, strict=True)]
        return self.statistics.counts.get(key, counts)

    def reject_row(self, row_index: int, column: str, problem: str) -> NoReturn:
        """Raise `InvalidRows` for one row."""
        raise self._create_error(pl.Series([row_index]), column, problem)

    def reject_rows(self, is_invalid: pl.Series, column: str, problem: str) -> None:
        """Raise `InvalidRows` if `is_invalid` is true for any row, except while statistics are collected."""
        is_collecting = self.statistics is not None and self.statistics.is_collecting
        if is_invalid.any() and not is_collecting:
            raise self._create_error(is_invalid.arg_true(), column, problem)

    def reject_column(self, is_invalid: pl.Series, column: str, problem: str) -> None:
        """Like `reject_rows`, but for a problem of the entire column, so the rows cannot be skipped."""
        try:
            self.reject_rows(is_invalid, column, problem)
        except InvalidRows as error:
            raise InvalidInput(str(error)) from None

    def convert_valid_rows[T](self, convert: Callable[[SourceTable], T]) -> tuple[T, pl.Series]:
        """Call `convert` on this table, removing the rows that it rejects and retrying until it succeeds.

        The removed rows are recorded in `options.rejects`.

        Returns:
            The result of `convert`, and the original indices of the remaining rows.

        Raises:
            InvalidRows: `convert` rejected a row and `options.rejects` is None.
        """
        row_indices = pl.int_range(len(self.positions), dtype=pl.UInt32, eager=True)
        while True:
            original_cells = self.cells
            original_notes = list(self.notes)
            try:
                return convert(self), row_indices
            except InvalidRows as error:
                # Undo the changes that the failed conversion made.
                self.cells = original_cells
                self.notes = original_notes
                self._record_rejected_rows(error)
                is_valid = pl.repeat(True, len(row_indices), eager=True).scatter(error.row_indices, False)
                self.cells = self.cells.filter(is_valid)
                self.positions = self.positions.filter(is_valid)
                row_indices = row_indices.filter(is_valid)

    def _create_error(self, row_indices: pl.Series, column: str, problem: str) -> InvalidRows:
        first_value = self.cells[column].gather(row_indices.head(1)).to_list()[0]
        reason = _format_reason(column, first_value, problem)
        message = f"{self.path}, {self.format_position(row_indices[0])}, {reason}."
        return InvalidRows(message, row_indices, column, problem)

    def _record_rejected_rows(self, error: InvalidRows) -> None:
        if self.options.rejects is None:
            raise error
        positions = self.positions.gather(error.row_indices)
        row_errors = []
        for position, row in zip(positions, self.cells[error.row_indices].to_dicts(), strict=True):
            reason = _format_reason(error.column, row.get(error.column), error.problem)
            row_errors.append(RowError(position, reason, [_serialize_cell(value) for value in row.values()]))
        self.options.rejects.add_errors(
            self.path, row_errors, self.position_unit, separator=self.separator, header=self.cells.columns
        )


def collect_notes(tables: Iterable[SourceTable]) -> tuple[str, ...]:
    """Return the notes of all `tables`, in order."""
    return tuple(note for table in tables for note in table.notes)


def _format_reason(column: str, value: object, problem: str) -> str:
    subject = "the value" if value is None else format_value(value)
    return f"column {format_value(column)}: {subject} {problem}"


def _serialize_cell(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else str(value)
