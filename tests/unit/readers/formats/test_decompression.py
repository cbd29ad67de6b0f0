"""Small compressed files with huge cells are rejected before they are decompressed into memory."""

import gzip
import io
import struct
import tracemalloc
import zipfile

import polars as pl
import pytest

from edgewise.readers.formats import files

MEBIBYTE = 2**20


def compress_gigabyte(prefix, pattern):
    """Concatenated gzip members decompress as one stream."""
    return gzip.compress(prefix) + gzip.compress(pattern * (MEBIBYTE // len(pattern))) * 1024


@pytest.mark.parametrize(
    ("kind", "name", "prefix", "pattern", "expected"),
    [
        ("interactions", "a.csv", b"user,item\nu,", b"x", "line 2: a line or cell"),
        ("interactions", "a.jsonl", b'{"user": "u", "item": "', b"x", "line 1: a line or cell"),
        ("interactions", "a.parquet", b"PAR1", b"x", "maximum ratio"),
        ("items", "a.json", b'[{"id": "1", "text": "', b'\\"', "a line or cell"),
        ("items", "a.csv", b'id,text\n1,"', b"x\n", "maximum ratio"),
        ("items", "a.xlsx", b"PK", b"x", "maximum ratio"),
        ("papers", "a.bib", b"@article{a, title={", b"x", "a line or cell"),
        ("papers", "a.ris", b"TY  - JOUR\nTI  - ", b"x", "a line or cell"),
        ("entities", "a.vec", b"Q1 ", b"1", "a line or cell"),
    ],
)
def test_gzip_with_a_gigabyte_cell_is_rejected_in_bounded_memory(
    get_error_message, monkeypatch, kind, name, prefix, pattern, expected
):
    content = compress_gigabyte(prefix, pattern)
    # The `write_file` fixture would compress the content again.
    monkeypatch.setattr(gzip, "compress", bytes)
    tracemalloc.start()
    try:
        message = get_error_message(kind, content, f"{name}.gz")
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert expected in message and peak_bytes < 200 * MEBIBYTE


@pytest.mark.parametrize(
    ("pattern", "declared_size", "expected"),
    [(b"x", None, "a line or cell"), (b"x", 10, "a line or cell"), (b"<r/>", None, "maximum ratio")],
)
def test_workbook_with_a_huge_cell_is_rejected(get_error_message, pattern, declared_size, expected):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b"<t>" + pattern * (40 * MEBIBYTE // len(pattern)))
    content = bytearray(buffer.getvalue())
    if declared_size:
        struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, declared_size)
    assert expected in get_error_message("items", bytes(content), "a.xlsx")


@pytest.mark.parametrize(("short_row_count", "expected"), [(0, "a line or cell"), (100, "maximum ratio")])
def test_parquet_with_a_huge_cell_is_rejected(get_error_message, short_row_count, expected):
    frame = pl.DataFrame({"item": ["x" * 40 * MEBIBYTE, *["y"] * short_row_count]}).with_columns(user=1)
    buffer = io.BytesIO()
    frame.write_parquet(buffer, statistics=False)
    assert expected in get_error_message("interactions", buffer.getvalue(), "a.parquet")


def test_long_json_line_of_short_strings_is_read(write_file):
    text = "[" + '{"id": "1"},' * (2 * MEBIBYTE) + "{}]"
    assert files.read_text(write_file("a.json", text)) == text
