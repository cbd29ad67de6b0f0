"""Reading a file in many chunks gives the same result as reading it in one."""

import json
import random
from typing import NamedTuple

import polars as pl
import pytest

from edgewise.errors import InvalidInput
from edgewise.readers import read
from edgewise.readers.options import Options

SMALL_CHUNK_SIZE = 4096
LARGE_CHUNK_SIZE = 2**22


class ReadResult(NamedTuple):
    rows: list
    notes: tuple
    row_errors: list
    is_chunked: bool


def read_result(path, chunk_size, skip=False):
    """Return a ReadResult, or the error message."""
    options = Options.from_arguments("UTC", skip, chunk_size=chunk_size)
    try:
        tables = read("interactions", [path], options)
    except InvalidInput as error:
        return str(error)
    row_errors = []
    if skip:
        for rejected_rows in options.rejects.rows_by_source.values():
            row_errors += [(error.position, error.reason) for error in rejected_rows]
    chunks = list(tables.events)
    return ReadResult(pl.concat(chunks).rows(), tables.notes, row_errors, is_chunked=len(chunks) > 1)


def generate_events(row_count=300):
    """Only the last row determines the order of day and month, and the decimal mark."""
    rng = random.Random(0)
    return [
        {
            "user": rng.choice("abc"),
            "item": rng.choice(["x", 'y\n"z"']),
            "weight": "1,250",
            "at": rng.choice(["01/02/2024", None]),
        }
        for _ in range(row_count)
    ] + [{"user": "a", "item": "x", "weight": "0,5", "at": "13/02/2024"}]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.jsonl", "a.json", "a.parquet", "a.parquet.gz"])
def test_format_inference_and_repeat_numbers_span_chunks(write_file, name):
    frame = pl.DataFrame(generate_events())
    content = {
        "csv": "Title\n" + frame.write_csv() + "Total,,5,\n",
        "tsv": frame.write_csv(separator="\t"),
        "jsonl": frame.write_ndjson(),
        "json": json.dumps(generate_events(), indent=1),
        "parquet": frame,
    }[name.split(".")[1]]
    path = write_file(name, content)
    expected = read_result(path, LARGE_CHUNK_SIZE)._replace(is_chunked=True)
    assert read_result(path, SMALL_CHUNK_SIZE) == expected
    events = pl.concat(read("interactions", [path], Options(chunk_size=SMALL_CHUNK_SIZE)).events)
    assert events["weight"][0] == 1.25 and set(events["at"].drop_nulls().dt.month()) == {2}
    untimed_events = events.filter(pl.col("at").is_null(), user="a", item="x")
    assert untimed_events["repeat"].to_list() == [None, *range(1, len(untimed_events))]
    timed_events = events.filter(pl.col("at").dt.day() == 1, user="a", item="x")
    assert (
        timed_events["repeat"].to_list() == [None, *range(1, len(timed_events))]
        and not events["replay"].any()
    )


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize(
    ("name", "last_line", "expected"),
    [
        ("a.csv", "e,u,i,heavy", "line 402, column 'weight'"),
        ("a.csv", "e,u,i", "line 402, column 'weight'"),
        ("a.csv", 'e,u,"i,1', "line 402: a quote"),
        ("a.jsonl", '{"user": "u"', "line 401: invalid JSON"),
        ("a.jsonl", '{"user": "u", "item": [1]}', "line 401, column 'item'"),
    ],
)
def test_error_in_a_later_chunk_has_the_correct_line(write_file, name, last_line, expected, skip):
    frame = pl.DataFrame(
        {"id": [f"e{index}" for index in range(400)], "user": "u", "item": "i" * 9, "weight": 1}
    )
    path = write_file(
        name, (frame.write_csv() if name == "a.csv" else frame.write_ndjson()) + last_line + "\n"
    )
    if skip:
        result = read_result(path, SMALL_CHUNK_SIZE, skip)
        assert len(result.rows) == 400 and len(result.row_errors) == 1
        assert result.row_errors == read_result(path, LARGE_CHUNK_SIZE, skip).row_errors
    else:
        assert expected in read_result(path, SMALL_CHUNK_SIZE) and read_result(
            path, SMALL_CHUNK_SIZE
        ) == read_result(path, LARGE_CHUNK_SIZE)


def test_field_that_only_later_chunks_have_is_read(write_file):
    text = '{"user": "u", "item": "i"}\n' * 200 + '{"user": "u", "item": "i", "weight": 2}\n'
    assert read_result(write_file("a.jsonl", text), SMALL_CHUNK_SIZE).rows[-1][4] == 2


def test_unclosed_quote_in_a_later_chunk_disables_tsv_quoting(write_file):
    text = 'user\titem\nu\t"a"\n' + "u\tb\n" * 1500 + 'u\t"c\n'
    assert read_result(write_file("a.tsv", text), SMALL_CHUNK_SIZE).rows[0][2] == '"a"'
