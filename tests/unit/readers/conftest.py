"""Fixtures that write content to temporary files and read it with `read`."""

import gzip
from pathlib import Path

import polars as pl
import pytest

from edgewise.errors import InvalidInput
from edgewise.readers import read
from edgewise.readers.options import Options


@pytest.fixture
def write_file(tmp_path):
    """A function that writes text, bytes or a frame (as Parquet), gzipped if the name ends in `.gz`."""

    def write_file(name, content):
        path = tmp_path / name
        if isinstance(content, pl.DataFrame):
            content.write_parquet(path)
            content = path.read_bytes()
        data = content.encode() if isinstance(content, str) else content
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write_file


@pytest.fixture
def read_content(write_file):
    """A function that writes content to a file and returns its `ParsedTables`."""

    def read_content(kind, content, name="data.csv", time_zone="UTC"):
        return read(kind, [write_file(name, content)], time_zone)

    return read_content


@pytest.fixture
def get_error_message(read_content):
    """A function that returns the error for invalid content, and asserts that it is one line naming the file."""

    def get_error_message(kind, content, name="data.csv", time_zone="UTC"):
        with pytest.raises(InvalidInput) as error_info:
            read_content(kind, content, name, time_zone)
        message = str(error_info.value)
        assert name in message
        assert "\n" not in message
        return message

    return get_error_message


@pytest.fixture
def get_export_path():
    """A function that returns the path of a sample file in `exports/`."""
    return (Path(__file__).parent / "exports").joinpath


@pytest.fixture
def read_export(get_export_path):
    """A function that returns the `ParsedTables` of a sample file, with `--map` pairs as keyword arguments."""

    def read_export(kind, name, **columns):
        return read(kind, [get_export_path(name)], Options(columns=list(columns.items())))

    return read_export
