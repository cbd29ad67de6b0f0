"""Reads files and query results into validated tables.

`formats` extracts cells, `parsing` converts them to typed values, and `datasets` assembles the tables of each
data kind. Polars is imported on the first read, to keep the startup time of the command line low.
"""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from edgewise.errors import InvalidInput

if TYPE_CHECKING:
    from edgewise.readers.formats.query_rows import DataSource
    from edgewise.readers.options import Options
    from edgewise.readers.tables import ParsedTables

#: Each kind is the name of a module in `edgewise.readers.datasets`.
DATA_KINDS = (
    "interactions", "items", "papers", "citations", "movielens",
    "mind", "triples", "mentions", "entities", "relations",
)  # fmt: skip
#: The kinds that consist of several files with fixed columns.
_DIRECTORY_KINDS = ("movielens", "mind")


def read(kind: str, paths: Sequence[DataSource], options: Options | str = "UTC") -> ParsedTables:
    """Read and validate all sources of one load.

    Args:
        kind: One of `DATA_KINDS`.
        paths: Files, directories (for `movielens` and `mind`) or query results, in load order.
        options: The read options, or only the name of the time zone.

    Raises:
        InvalidInput: An argument or a source is invalid. If `options.rejects` is set, invalid rows are
            recorded there instead, unless no valid row remains.
    """
    from edgewise.readers.options import Options

    if isinstance(options, str):
        options = Options(zone=options)
    _validate_sources(kind, paths, options)
    options.validate_names()
    tables: ParsedTables = import_module(f"{__name__}.datasets.{kind}").read_dataset(paths, options)
    if options.rejects and options.rejects.rows_by_source and not any(tables.count_rows().values()):
        path, rejected_rows = next(iter(options.rejects.rows_by_source.items()))
        first_error = next(iter(rejected_rows))
        raise InvalidInput(
            f"Every row is invalid. The first is {path}, {rejected_rows.position_unit} {first_error.position}, "
            f"{first_error.reason}."
        )
    return tables


def _validate_sources(kind: str, sources: Sequence[DataSource], options: Options) -> None:
    from edgewise.readers.formats import files

    if kind not in DATA_KINDS:
        raise InvalidInput(f"Unknown kind {kind!r}; use one of {', '.join(DATA_KINDS)}.")
    if not sources:
        raise InvalidInput(f"Loading {kind} requires at least one path.")
    paths = [source for source in sources if isinstance(source, Path)]
    if kind in _DIRECTORY_KINDS and (options.columns or len(paths) < len(sources)):
        raise InvalidInput(
            f"The kind {kind} is a fixed set of files, so it accepts neither --map nor a query."
        )
    has_workbook = any(files.get_suffix(path) in files.WORKBOOK_SUFFIXES for path in paths)
    if options.sheet is not None and not has_workbook:
        raise InvalidInput(f"--sheet {options.sheet} applies only to workbooks, and no file is a workbook.")
