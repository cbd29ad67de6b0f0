"""Temporary storage for data frames that a later pass reads again."""

import io
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile

import polars as pl

_MAX_MEMORY_BYTES = 4 * 2**20


class FrameSpool:
    """Compressed data frames under integer keys, in memory up to 4 MiB and in a temporary file above that.

    The file is unnamed, so a killed process does not leave it behind. Iteration yields one frame per key, in
    key order.

    Args:
        frames: The initial frames, stored under the keys 0, 1, 2, ...

    Attributes:
        row_count: The total number of stored rows.
    """

    def __init__(self, frames: Iterable[pl.DataFrame] = ()) -> None:
        self._file = SpooledTemporaryFile(_MAX_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        #: The offset and byte count of each frame in `_file`.
        self._byte_ranges: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self.row_count = 0
        for frame in frames:
            self.append(frame)

    def append(self, frame: pl.DataFrame) -> None:
        """Store `frame` under the next consecutive key."""
        self._write_frame(len(self._byte_ranges), frame)

    def append_partitioned(self, frame: pl.DataFrame, key: pl.Expr) -> None:
        """Store each row of `frame` under the integer that `key` evaluates to for that row."""
        partitions = frame.with_columns(_key=key).partition_by("_key", as_dict=True, include_key=False)
        for (partition_key,), partition in partitions.items():
            self._write_frame(partition_key, partition)

    def __contains__(self, key: int) -> bool:
        return key in self._byte_ranges

    def __getitem__(self, key: int) -> pl.DataFrame:
        """Return all rows that are stored under `key`, in insertion order."""
        frames = []
        for offset, byte_count in self._byte_ranges[key]:
            self._file.seek(offset)
            frames.append(pl.read_ipc(self._file.read(byte_count)))
        return pl.concat(frames)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (self[key] for key in sorted(self._byte_ranges))

    def _write_frame(self, key: int, frame: pl.DataFrame) -> None:
        data = frame.write_ipc(None, compression="lz4").getvalue()
        offset = self._file.seek(0, io.SEEK_END)
        self._file.write(data)
        self._byte_ranges[key].append((offset, len(data)))
        self.row_count += len(frame)
