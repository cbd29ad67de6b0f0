"""Reads the sizes of column chunks from a Parquet footer (Thrift compact protocol), which Polars does not expose."""

import io
import struct
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

_TRUE, _FALSE, _BYTE, _INT16, _INT32, _INT64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
#: Field ids in parquet.thrift: FileMetaData.row_groups, RowGroup.columns and ColumnChunk.meta_data.
_ROW_GROUPS, _COLUMNS, _METADATA = 4, 1, 3
#: ColumnMetaData.num_values, total_uncompressed_size and total_compressed_size.
_SIZE_FIELDS = 5, 6, 7


class ColumnChunk(NamedTuple):
    """The sizes of one column of one row group."""

    value_count: int
    decompressed_bytes: int
    compressed_bytes: int


def read_column_chunks(file: IO[bytes]) -> Iterator[ColumnChunk]:
    """Yield the sizes of each column of each row group of a seekable Parquet file.

    Raises:
        ValueError: The footer is malformed.
    """
    try:
        file.seek(-8, io.SEEK_END)
        footer_bytes = int.from_bytes(file.read(4), "little")
        file.seek(-8 - footer_bytes, io.SEEK_END)
        for row_group in _read_struct(io.BytesIO(file.read(footer_bytes)))[_ROW_GROUPS]:
            for column in row_group[_COLUMNS]:
                yield ColumnChunk(*(int(column[_METADATA][field]) for field in _SIZE_FIELDS))
    except (LookupError, TypeError, OSError, OverflowError, struct.error, RecursionError) as error:
        raise ValueError("Malformed Parquet footer") from error


def _read_struct(stream: IO[bytes]) -> dict[int, Any]:
    fields = {}
    field_id = 0
    while header := stream.read(1)[0]:
        id_delta, value_type = divmod(header, 16)
        field_id = field_id + id_delta if id_delta else _read_value(stream, _INT16)
        # A Boolean field has its value in the header.
        fields[field_id] = value_type == _TRUE if value_type <= _FALSE else _read_value(stream, value_type)
    return fields


def _read_value(stream: IO[bytes], value_type: int) -> Any:
    if value_type in (_TRUE, _FALSE, _BYTE):
        return stream.read(1)[0]
    if value_type in (_INT16, _INT32, _INT64):
        zigzag = _read_varint(stream)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if value_type == _DOUBLE:
        return struct.unpack("<d", stream.read(8))[0]
    if value_type == _BINARY:
        return stream.read(_read_varint(stream))
    if value_type in (_LIST, _SET):
        length, element_type = divmod(stream.read(1)[0], 16)
        length = _read_varint(stream) if length == 15 else length
        return [_read_value(stream, element_type) for _ in range(length)]
    if value_type == _STRUCT:
        return _read_struct(stream)
    raise ValueError(f"Unexpected Thrift type {value_type} in a Parquet footer")


def _read_varint(stream: IO[bytes]) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError("A varint in a Parquet footer exceeds 64 bits")
