"""Opens plain or gzip-compressed files, decodes text, and identifies formats by suffix."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from edgewise.errors import InvalidInput
from edgewise.readers.formats.decompression import MAX_CELL_SIZE, LimitedGzipFile, create_cell_size_error

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
JSON_SUFFIXES = (".json", *JSON_LINES_SUFFIXES)
PARQUET_SUFFIXES = (".parquet", ".pq")
VECTOR_SUFFIXES = (".vec",)
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z")
_DEFAULT_BLOCK_SIZE = 2**22
_UNESCAPED_QUOTE_PATTERN = re.compile(r'"(?<!\\")')
_ENCODING_HINT = "save the file as UTF-8, or set its encoding, as in --encoding cp1252 or --encoding utf-16"


def get_suffix(path: Path) -> str:
    """Return the lowercase suffix of `path`, ignoring a final `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: Path) -> bool:
    """Return whether the name of `path` ends in `.gz`."""
    return path.suffix.lower() == ".gz"


@contextmanager
def open_binary(path: Path) -> Iterator[IO[bytes]]:
    """Open a file for reading, and decompress it if it is gzipped.

    Raises:
        InvalidInput: `path` is unreadable, a directory, an unsupported archive, or a corrupt gzip file.
    """
    suffix = get_suffix(path)
    if suffix == ".numbers":
        raise InvalidInput(
            f"{path}: Apple Numbers files are not supported; export the sheet as Excel or CSV."
        )
    if suffix in _ARCHIVE_SUFFIXES:
        raise InvalidInput(f"{path}: {suffix} archives are not supported; extract the archive first.")
    if path.is_dir():
        raise InvalidInput(f"{path} is a directory; specify the files in it.")
    try:
        file = path.open("rb")
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}; check the path.") from None
    try:
        with file:
            yield cast(IO[bytes], LimitedGzipFile(path, file)) if is_gzipped(path) else file
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise InvalidInput(
            f"{path}: the gzip file is truncated or corrupt; copy or compress it again."
        ) from None


def read_text_blocks(
    path: Path, encoding: str = "utf-8", block_size: int = _DEFAULT_BLOCK_SIZE
) -> Iterator[str]:
    """Yield blocks of complete lines, of about `block_size` characters each.

    Line endings are converted to line feeds, and a leading byte-order mark is removed.

    Raises:
        InvalidInput: The file is blank, is not text in `encoding`, or has a line over `MAX_CELL_SIZE`.
    """
    encoding_name = codecs.lookup(encoding).name.upper()
    is_json = get_suffix(path) in JSON_SUFFIXES
    line_number = 1
    is_blank = True
    with open_binary(path) as file, io.TextIOWrapper(file, encoding, "surrogateescape") as stream:
        try:
            while block := stream.read(block_size):
                line_end = _read_to_line_end(stream, is_json)
                if line_end is None:
                    raise create_cell_size_error(f"{path}, line {line_number + block.count('\n')}")
                block += line_end
                if line_number == 1:
                    block = block.removeprefix("\ufeff")
                # Undecodable bytes became surrogates, on which encoding fails with their offset in the block.
                block.encode()
                if "\0" in block:
                    line_number += block.count("\n", 0, block.index("\0"))
                    raise InvalidInput(
                        f"{path}, line {line_number}: the text contains a null byte; "
                        f"remove it, or {_ENCODING_HINT}."
                    )
                line_number += block.count("\n")
                is_blank = is_blank and not block.strip()
                yield block
        except UnicodeError as error:
            if isinstance(error, UnicodeEncodeError):
                line_number += block.count("\n", 0, error.start)
            raise InvalidInput(
                f"{path}, line {line_number}: the text is not {encoding_name}; {_ENCODING_HINT}."
            ) from None
    if is_blank:
        raise InvalidInput(f"{path} is empty; export it again.")


def read_text(path: Path, encoding: str = "utf-8") -> str:
    """Return the entire text of a file, decoded and validated as by `read_text_blocks`."""
    return "".join(read_text_blocks(path, encoding))


def read_concatenated_text(path: Path, encoding: str) -> str:
    """Like `read_text`, but also remove the byte-order marks that concatenating files leaves at line starts."""
    return read_text(path, encoding).replace("\n\ufeff", "\n")


def _read_to_line_end(stream: IO[str], is_json: bool) -> str | None:
    """Return the rest of the line, or None if it is too long. In JSON, the limit applies to each string."""
    segments = [stream.readline(MAX_CELL_SIZE)]
    while len(segments[-1]) == MAX_CELL_SIZE and not segments[-1].endswith("\n"):
        if not (is_json and _UNESCAPED_QUOTE_PATTERN.search(segments[-1])):
            return None
        segments.append(stream.readline(MAX_CELL_SIZE))
    return "".join(segments)
