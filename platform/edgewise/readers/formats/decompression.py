"""Rejects compressed files that expand excessively, before their content is held in memory."""

import copy
import gzip
import io
import zipfile
import zlib
from pathlib import Path
from typing import IO

from edgewise.errors import InvalidInput

#: The maximum length of a line or a cell: characters in text files, bytes in workbooks and Parquet files.
MAX_CELL_SIZE = 2**24
#: The compression ratio is checked only for at least this many decompressed bytes.
_WINDOW_BYTES = 2**25
#: Exports compress up to about 50 times, and a repeated character about 1,000 times.
_MAX_RATIO = 200
_CHUNK_BYTES = 2**20


def check_compression_ratio(path: Path, decompressed_bytes: int, compressed_bytes: int) -> None:
    """Raise `InvalidInput` if a large part of the file `path` has an excessive compression ratio."""
    if decompressed_bytes >= _WINDOW_BYTES and decompressed_bytes > _MAX_RATIO * compressed_bytes:
        raise InvalidInput(
            f"{path}: {compressed_bytes:,} bytes decompress to {decompressed_bytes:,}, over the maximum ratio of "
            f"{_MAX_RATIO}; if the content is intended, load it as uncompressed CSV or JSON."
        )


def create_cell_size_error(location: Path | str) -> InvalidInput:
    """Return the error for a line or cell at `location` that exceeds `MAX_CELL_SIZE`."""
    return InvalidInput(f"{location}: a line or cell has over {MAX_CELL_SIZE:,} characters; shorten it.")


class LimitedGzipFile(gzip.GzipFile):
    """A gzip reader that checks the compression ratio of each 32 MiB that it returns.

    Args:
        path: The file's path, for error messages.
        file: The compressed file, opened for reading.
    """

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        super().__init__(fileobj=file)
        self._path = path
        self._file = file
        self._window_bytes = 0
        self._window_offset = 0

    def read(self, size: int | None = -1) -> bytes:
        """Read and check up to `size` decompressed bytes, or all of them."""
        if size is None or size < 0:
            return b"".join(iter(lambda: self.read(_CHUNK_BYTES), b""))
        return self._check_ratio(super().read(size))

    def read1(self, size: int = -1) -> bytes:
        """Like `read`, with at most one read of the compressed file."""
        return self._check_ratio(super().read1(size))

    def _check_ratio(self, data: bytes) -> bytes:
        self._window_bytes += len(data)
        if self._window_bytes >= _WINDOW_BYTES:
            offset = self._file.tell()
            check_compression_ratio(self._path, self._window_bytes, offset - self._window_offset)
            self._window_bytes = 0
            self._window_offset = offset
        return data


def check_workbook(path: Path, data: bytes) -> None:
    """Check the members of a zip-based workbook by streaming them, since their declared sizes can be false.

    Args:
        path: The file's path, for error messages.
        data: The file's content. Content that is not a zip archive passes.

    Raises:
        InvalidInput: The archive is damaged, its compression ratio is excessive, or a cell is too long.
    """
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return
    total_bytes = 0
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for member in map(copy.copy, archive.infolist()):
                # zipfile does not limit the output of other methods, which no spreadsheet uses.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise zipfile.BadZipFile(f"unsupported compression method {member.compress_type}")
                # zipfile stops reading at the declared size.
                member.file_size = 2**62
                text_bytes = 0
                with archive.open(member) as stream:
                    while chunk := stream.read(_CHUNK_BYTES):
                        total_bytes += len(chunk)
                        text_bytes = 0 if b"<" in chunk else text_bytes + len(chunk)
                        if text_bytes >= MAX_CELL_SIZE and member.filename.endswith(".xml"):
                            raise create_cell_size_error(path)
                        check_compression_ratio(path, total_bytes, len(data))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InvalidInput(
            f"{path}: the workbook is truncated or corrupt ({error}); save it again."
        ) from None
