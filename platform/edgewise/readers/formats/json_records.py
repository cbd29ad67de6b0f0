"""Reads JSON objects from JSON Lines, a top-level array, or API response pages that wrap an array."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from edgewise.errors import InvalidInput
from edgewise.readers.formats import files
from edgewise.readers.messages import format_value
from edgewise.readers.options import Options
from edgewise.readers.rejects import PositionUnit, RowError
from edgewise.readers.source_table import SourceTable

type _PositionedRecord = tuple[int, dict[str, Any]]


class RecordBatch(NamedTuple):
    """JSON objects with their 1-based positions.

    Attributes:
        records: Pairs of a position and an object. Numbers in the objects are strings.
        position_unit: "record" if the file consists of response pages, else "line".
        notes: Sentences for the user about the file.
    """

    records: list[_PositionedRecord]
    position_unit: PositionUnit
    notes: Sequence[str] = ()


class _NumberLiteral(str):
    """The source text of a JSON number. Conversion to a float would alter an id such as 704.0010."""

    __slots__ = ()


_DECODER = json.JSONDecoder(
    parse_int=_NumberLiteral, parse_float=_NumberLiteral, parse_constant=_NumberLiteral
)
_TOKEN_START_PATTERN = re.compile(r"[^\s,\ufeff]")
_NON_WHITESPACE_PATTERN = re.compile(r"\S")
_SURROGATE_ESCAPE_PATTERN = re.compile(r"\\u[dD][89a-fA-F]")
#: The keys under which a response page has its array of records.
_PAGE_KEYS = ("results", "items", "events", "data")
#: The other keys that a response page may have.
_PAGE_METADATA_KEYS = {"meta", "group_by", "total", "offset", "next", "token"}


def read_chunks(path: Path, options: Options, *, single_chunk: bool) -> Iterator[SourceTable]:
    """Yield the objects of a file as one or more tables, with one column per key."""
    for batch in read_record_batches(path, options, single_chunk=single_chunk):
        yield replace(to_source_table(path, batch), options=options)


def read_record_batches(path: Path, options: Options, *, single_chunk: bool) -> Iterator[RecordBatch]:
    """Yield the objects of a file in one or more nonempty batches.

    Raises:
        InvalidInput: The file has no objects, or has invalid content that cannot be skipped.
    """
    values = _decode_values(path, options)
    first_values = list(islice(values, 1))
    values = chain(first_values, values)
    position_unit: PositionUnit = "line"
    notes: list[str] = []
    if first_values and _get_page_records(first_values[0][1]) is not None:
        values = enumerate(_flatten_pages(path, (value for _, value in values), notes), 1)
        position_unit = "record"
    objects = _filter_objects(path, values, position_unit, options)
    batch_size = None if single_chunk else max(1, options.chunk_row_count // 2)
    records = list(islice(objects, batch_size))
    if not records:
        raise InvalidInput(f"{path} contains no records; export it again.")
    while records:
        # Reading ahead completes the notes before the last batch is yielded.
        next_records = list(islice(objects, batch_size))
        yield RecordBatch(records, position_unit, tuple(notes))
        records = next_records


def to_source_table(path: Path, batch: RecordBatch) -> SourceTable:
    """Convert objects to a table. A column that contains numbers is text whose type is inferred later."""
    columns = {}
    untyped_columns = set()
    for name in dict.fromkeys(name for _, record in batch.records for name in record):
        values = [record.get(name) for _, record in batch.records]
        value_types = _get_value_types(values)
        if _NumberLiteral in value_types and value_types <= {_NumberLiteral, str}:
            untyped_columns.add(name)
        columns[name] = build_series(values)
    positions = pl.Series([position for position, _ in batch.records])
    return SourceTable(
        path,
        pl.DataFrame(columns),
        positions,
        batch.position_unit,
        frozenset(untyped_columns),
        notes=list(batch.notes),
    )


def build_series(values: list[Any]) -> pl.Series:
    """Convert JSON values, with numbers as strings, to a Boolean, String, List(String) or Object series."""
    value_types = _get_value_types(values)
    if value_types == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if value_types <= {str, _NumberLiteral}:
        return pl.Series(values, dtype=pl.String)
    if value_types <= {str, _NumberLiteral, bool}:
        strings = [json.dumps(value) if isinstance(value, bool) else value for value in values]
        return pl.Series(strings, dtype=pl.String)
    if value_types == {list}:
        elements = chain.from_iterable(filter(None, values))
        if all(isinstance(element, str | None) for element in elements):
            return pl.Series(values, dtype=pl.List(pl.String))
    return pl.Series(values, dtype=pl.Object)


def _get_value_types(values: list[Any]) -> set[type]:
    return set(map(type, values)) - {type(None)}


def _get_page_records(value: Any) -> list[Any] | None:
    """Return the array that a response page wraps, or None if `value` is not a page."""
    if not isinstance(value, dict):
        return None
    for key in _PAGE_KEYS:
        if isinstance(value.get(key), list) and value.keys() <= {key, *_PAGE_METADATA_KEYS}:
            return value[key]
    return None


def _flatten_pages(path: Path, values: Iterable[Any], notes: list[str]) -> Iterator[Any]:
    """Yield the records of all pages. Then append to `notes` if the pages declare a greater result count."""
    record_count = 0
    result_count = 0
    page_numbers = []
    for value in values:
        page_records = _get_page_records(value)
        if page_records is None:
            page_records = [value]
        else:
            metadata = value["meta"] if isinstance(value.get("meta"), dict) else value
            declared_count = str(metadata.get("count", metadata.get("total")))
            if declared_count.isdecimal():
                result_count = max(result_count, int(declared_count))
            page_numbers.append(metadata.get("page"))
        record_count += len(page_records)
        yield from page_records
    if record_count < result_count:
        is_numbered_page = len(page_numbers) == 1 and page_numbers[0] is not None
        subject = f"page {page_numbers[0]}" if is_numbered_page else "part"
        notes.append(
            f"{path}: the file is {subject} of a longer result, with {record_count:,} of {result_count:,} "
            "records; load the other pages too."
        )


def _filter_objects(
    path: Path, values: Iterable[tuple[int, Any]], position_unit: PositionUnit, options: Options
) -> Iterator[_PositionedRecord]:
    for position, value in values:
        if isinstance(value, dict):
            yield position, value
            continue
        reason = f"{format_value(value)} is not a JSON object; write {{...}}"
        if options.rejects is None:
            raise InvalidInput(f"{path}, {position_unit} {position}: {reason}.")
        options.rejects.add_errors(path, [RowError(position, reason, [json.dumps(value)])], position_unit)


def _decode_values(path: Path, options: Options) -> Iterator[tuple[int, Any]]:
    """Yield each top-level value, or each element of a top-level array, with its first line number."""
    blocks = files.read_text_blocks(path, options.encoding, options.chunk_size)
    buffer = ""
    # The current value is buffer[start:end], and it starts on line_number.
    start = end = 0
    line_number = 1
    is_in_array = False
    has_surrogate_escapes = False

    def refill_buffer() -> bool:
        """Drop the text before `start` and append more. Return False at the end of the file."""
        nonlocal buffer, start, end, has_surrogate_escapes
        # Doubling the buffer keeps the total decoding time linear in the length of a long record.
        block_count = (len(buffer) - start) // options.chunk_size + 1
        new_text = "".join(islice(blocks, block_count))
        if not new_text:
            return False
        buffer = buffer[start:] + new_text
        end = max(0, end - start)
        start = 0
        has_surrogate_escapes = bool(_SURROGATE_ESCAPE_PATTERN.search(buffer))
        return True

    while True:
        token = _TOKEN_START_PATTERN.search(buffer, end)
        if token is None:
            if refill_buffer():
                continue
            break
        line_number += buffer.count("\n", start, token.start())
        start = token.start()
        if token[0] == ("]" if is_in_array else "["):
            is_in_array = not is_in_array
            end = start + 1
            continue
        try:
            value, end = _DECODER.raw_decode(buffer, start)
            if has_surrogate_escapes and _SURROGATE_ESCAPE_PATTERN.search(buffer, start, end):
                # Encoding fails on an unpaired surrogate.
                json.dumps(value, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            if _is_end_of_buffer_error(error, buffer) and refill_buffer():
                continue
            line_offset = buffer.count("\n", start, getattr(error, "pos", start))
            location, reason = _describe_decode_error(error, line_number, line_offset)
            # The start of the next record is known only in JSON Lines.
            if (
                options.rejects is None
                or is_in_array
                or files.get_suffix(path) not in files.JSON_LINES_SUFFIXES
            ):
                raise InvalidInput(f"{path}, {location}: {reason}.") from None
            end = buffer.find("\n", start) + 1 or len(buffer)
            row_error = RowError(line_number, reason, [buffer[start:end].rstrip()])
            options.rejects.add_errors(path, [row_error], "line")
        else:
            yield line_number, value
    if is_in_array:
        raise InvalidInput(f"{path}, line {line_number}: the array is never closed; export the file again.")


def _is_end_of_buffer_error(error: Exception, buffer: str) -> bool:
    return isinstance(error, json.JSONDecodeError) and not _NON_WHITESPACE_PATTERN.search(buffer, error.pos)


def _describe_decode_error(error: Exception, first_line: int, line_offset: int) -> tuple[str, str]:
    """Return the location and reason of an error that is `line_offset` lines below the start of its record."""
    location = f"line {first_line}"
    if isinstance(error, json.JSONDecodeError):
        # The decoder detects a truncated line only at the start of the next line.
        is_truncated_line = line_offset == 1 and error.colno == 1
        if not is_truncated_line:
            location = f"line {first_line + line_offset}, column {error.colno}"
        return location, f"invalid JSON ({error.msg}); correct the line"
    if isinstance(error, UnicodeEncodeError):
        return location, "a \\u escape is an unpaired surrogate; remove it"
    return location, "the record is nested too deeply; flatten it"
