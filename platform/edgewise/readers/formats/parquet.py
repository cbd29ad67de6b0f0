"""Reads Parquet files. The position of a row is its 1-based row number."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import polars as pl
import polars.selectors as cs

from edgewise.errors import InvalidInput
from edgewise.readers.formats import decompression, files, parquet_footer
from edgewise.readers.options import Options
from edgewise.readers.source_table import SourceTable

_PANDAS_INDEX_COLUMN = "__index_level_0__"


def read_chunks(path: Path, options: Options, *, single_chunk: bool) -> Iterator[SourceTable]:
    """Yield a file as one or more tables of `options.chunk_row_count` rows, or as one if `single_chunk`.

    Raises:
        InvalidInput: The file is corrupt or exceeds the decompression limits.
    """
    first_row = 1
    for frame in _read_frames(path, None if single_chunk else options.chunk_row_count):
        cells = frame.drop(_PANDAS_INDEX_COLUMN, strict=False).with_columns(
            (cs.categorical() | cs.enum() | cs.by_dtype(pl.Null)).cast(pl.String),
            # A direct cast would turn a stored 0.1 into 0.10000000149.
            cs.by_dtype(pl.Float32).cast(pl.String).cast(pl.Float64),
        )
        positions = pl.int_range(first_row, first_row + cells.height, eager=True)
        yield SourceTable(path, cells, positions, "row", options=options)
        first_row += cells.height


def _read_frames(path: Path, max_row_count: int | None) -> Iterator[pl.DataFrame]:
    """Yield at least one frame, even if the file has no rows."""
    with ExitStack() as stack:
        file = stack.enter_context(files.open_binary(path))
        source: Path | IO[bytes] = path
        if files.is_gzipped(path):
            decompressed_file = stack.enter_context(TemporaryFile())
            shutil.copyfileobj(file, decompressed_file)
            source = file = decompressed_file
        _check_decompressed_sizes(path, file)
        file.seek(0)
        try:
            lazy_frame = pl.scan_parquet(source, glob=False, hive_partitioning=False)
            row_count = max(1, lazy_frame.select(pl.len()).collect().item())
            for offset in range(0, row_count, max_row_count or row_count):
                yield lazy_frame.slice(offset, max_row_count).collect()
        except pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError:
            raise _create_format_error(path) from None


def _create_format_error(path: Path) -> InvalidInput:
    return InvalidInput(f"{path}: the Parquet file is truncated or corrupt; export it again.")


def _check_decompressed_sizes(path: Path, file: IO[bytes]) -> None:
    try:
        chunks = list(parquet_footer.read_column_chunks(file))
    except ValueError:
        raise _create_format_error(path) from None
    for value_count, decompressed_bytes, compressed_bytes in chunks:
        if decompressed_bytes > decompression.MAX_CELL_SIZE * max(value_count, 1):
            raise decompression.create_cell_size_error(path)
        decompression.check_compression_ratio(path, decompressed_bytes, compressed_bytes)
    decompression.check_compression_ratio(
        path,
        sum(chunk.decompressed_bytes for chunk in chunks),
        sum(chunk.compressed_bytes for chunk in chunks),
    )
