"""Rejects an .xlsx workbook whose cells would occupy far more memory than its XML, before it is parsed."""

import io
import re
import zipfile
from collections import Counter
from pathlib import Path

from edgewise.errors import InvalidInput
from edgewise.readers.formats.decompression import check_compression_ratio

#: The parser allocates every cell up to the last row and column. A range of this many cells is always accepted.
_MAX_SPARSE_CELL_COUNT = 2**25
#: A larger range may have this many cells for each one that has a value.
_MAX_CELLS_PER_VALUE = 50
_NONEMPTY_CELL_PATTERN = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_STRING_REFERENCE_PATTERN = re.compile(rb' t="s"[^>]*>\s*<(?:\w+:)?v>(\d+)')
_SHARED_STRING_START_PATTERN = re.compile(rb"<(?:\w+:)?si\b")


def check_worksheets(path: Path, data: bytes) -> None:
    """Raise `InvalidInput` if a sheet is extremely sparse, or its shared strings expand excessively."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return
    archive = zipfile.ZipFile(io.BytesIO(data))
    reference_counts: Counter[bytes] = Counter()
    string_sizes: list[int] = []
    for member_name in archive.namelist():
        if member_name.lower() == "xl/sharedstrings.xml":
            string_sizes = list(map(len, _SHARED_STRING_START_PATTERN.split(archive.read(member_name))[1:]))
        elif member_name.startswith("xl/worksheets/") and member_name.endswith(".xml"):
            xml = archive.read(member_name)
            _check_cell_range(path, xml)
            reference_counts.update(match[1] for match in _STRING_REFERENCE_PATTERN.finditer(xml))
    expanded_bytes = sum(size * reference_counts[b"%d" % index] for index, size in enumerate(string_sizes))
    check_compression_ratio(path, expanded_bytes, len(data))


def _check_cell_range(path: Path, xml: bytes) -> None:
    value_count = 0
    row_count = 0
    column_names = set()
    for match in _NONEMPTY_CELL_PATTERN.finditer(xml):
        value_count += 1
        column_names.add(match[1])
        row_count = max(row_count, int(match[2]))
    last_column = max(column_names, key=lambda name: (len(name), name), default=b"")
    column_count = 0
    for letter in last_column:
        column_count = 26 * column_count + letter - ord("A") + 1
    if row_count * column_count > max(_MAX_SPARSE_CELL_COUNT, _MAX_CELLS_PER_VALUE * value_count):
        raise InvalidInput(
            f"{path}: a sheet extends to the cell {last_column.decode()}{row_count} but has only {value_count:,} "
            "values; delete the cells outside the table, or save it as CSV UTF-8."
        )
