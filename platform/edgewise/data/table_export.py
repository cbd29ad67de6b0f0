"""Writes result tables as CSV, TSV, JSON Lines or Parquet."""

from pathlib import Path
from typing import IO

import polars as pl

from edgewise.atomic_files import require_parent_directory, write_atomically
from edgewise.errors import InvalidInput

_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet")
#: The start of a cell that a spreadsheet evaluates as a formula. It excludes signed numbers, such as the id -5.
_FORMULA_PATTERN = r"(?s:[=@\t\r]|[+-].*[^\d.])"


def validate_output_path(path: Path) -> None:
    """Raise `InvalidInput` unless `path` has a supported suffix and its parent directory exists."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InvalidInput(
            f"Unknown output format for {path}; use one of the suffixes {', '.join(_SUFFIXES)}."
        )
    require_parent_directory(path)


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Write `table` in the format that the suffix of `path` names, replacing an existing file atomically."""
    with write_atomically(path) as temporary_path:
        match path.suffix.lower():
            case ".parquet":
                table.write_parquet(temporary_path)
            case ".jsonl":
                table.write_ndjson(temporary_path)
            case ".tsv":
                write_csv(table, temporary_path, separator="\t")
            case _:
                write_csv(table, temporary_path)


def write_csv(table: pl.DataFrame, destination: Path | IO[str], separator: str = ",") -> None:
    """Write `table` as delimited text, with spreadsheet formulas escaped."""
    table.with_columns(escape_formulas(pl.col(pl.String))).write_csv(destination, separator=separator)


def escape_formulas(cells: pl.Expr) -> pl.Expr:
    """Prefix an apostrophe to each string that a spreadsheet would evaluate as a formula."""
    return cells.str.replace(f"^{_FORMULA_PATTERN}", "'$0")


def unescape_formulas(cells: pl.Expr) -> pl.Expr:
    """Remove the apostrophes that `escape_formulas` added."""
    return cells.str.replace(f"^'({_FORMULA_PATTERN})", "$1")
