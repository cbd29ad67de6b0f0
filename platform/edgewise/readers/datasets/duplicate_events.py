"""Numbers the equal events of a load and marks its duplicates, without holding the load in memory.

Events are partitioned on disk by a hash of their identity, and each partition is processed alone.
"""

from collections.abc import Sequence

import polars as pl

from edgewise.readers.spool import FrameSpool
from edgewise.schemas.limits import DEFAULT_EVENT_TYPE

_IDENTITY_COLUMNS = ("id", "user", "item", "type", "at")


def find_repeats(chunks: FrameSpool, file_indices: Sequence[int], partition_row_count: int) -> FrameSpool:
    """Find the rows whose id, user, item, type and time equal those of another row.

    Args:
        chunks: The events of a load, each with its `row` index in its chunk.
        file_indices: For each chunk, the index of the file that it comes from.
        partition_row_count: The approximate number of rows to hold in memory.

    Returns:
        By chunk index, the columns `row`, `repeat` and `replay`, for rows with a `repeat` or that are a `replay`.
        `repeat` is the occurrence number from 1, and null for the first occurrence. A `replay` is not stored,
        because a later row has the same identity and `repeat`.
    """
    partitions = FrameSpool()
    repeats_by_chunk = FrameSpool()
    partition_count = chunks.row_count // partition_row_count + 1
    identity_hash = pl.struct(*_IDENTITY_COLUMNS).hash()
    for chunk_index, (frame, file_index) in enumerate(zip(chunks, file_indices, strict=True)):
        events = frame.with_columns(
            pl.col("type").fill_null(DEFAULT_EVENT_TYPE), chunk=chunk_index, file=file_index
        )
        partitions.append_partitioned(events, identity_hash % partition_count)
    for partition in partitions:
        repeats = _number_repeats(partition.filter(identity_hash.is_duplicated()))
        repeats_by_chunk.append_partitioned(repeats, pl.col("chunk"))
    return repeats_by_chunk


def _number_repeats(events: pl.DataFrame) -> pl.DataFrame:
    events = events.with_row_index("position").with_columns(
        first_with_weight=pl.col("position").min().over(*_IDENTITY_COLUMNS, "weight")
    )
    occurrence = pl.int_range(pl.len())
    repeat = (
        # Rows with one id are one event for each distinct weight.
        pl.when(pl.col("id").is_not_null())
        .then(pl.col("first_with_weight").rank("dense").over(_IDENTITY_COLUMNS).cast(pl.Int64) - 1)
        # Timed rows are numbered in each file, so that exports with overlapping periods add each row once.
        .when(pl.col("at").is_not_null())
        .then(occurrence.over(*_IDENTITY_COLUMNS, "file"))
        .otherwise(occurrence.over(_IDENTITY_COLUMNS))
    )
    events = events.with_columns(repeat=repeat).select(
        "chunk",
        "row",
        repeat=pl.when(pl.col("repeat") > 0).then("repeat"),
        replay=~pl.struct(*_IDENTITY_COLUMNS, "repeat").is_last_distinct(),
    )
    return events.filter(pl.col("replay") | pl.col("repeat").is_not_null())
