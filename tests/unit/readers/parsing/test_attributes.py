"""Type inference for item attributes."""

import json
from datetime import UTC, datetime

import polars as pl
import pytest


def build_item_tsv(column, cells):
    return f"id\t{column}\n" + "".join(f"{row_index}\t{cell}\n" for row_index, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "", "n/a", "-3"], [1, None, None, -3]),
        (["9007199254740993"], [9007199254740993]),
        (["1", "2.50"], [1.0, 2.5]),
        (["1.200,5", "3"], [1200.5, 3.0]),
        (["12 000", "3"], [12000, 3]),
        (["31 Jan 2024"], [datetime(2024, 1, 31, tzinfo=UTC)]),
        *((cells, cells) for cells in (["00123", "10115"], ["+4930123"], ["12E3"], ["9" * 20], ["NA", "EU"])),
        *((cells, cells) for cells in (["0704.0010"], ["v1.2"], ["9007199254740993", "1.5"], ["May 2020"])),
    ],
)
def test_type_inference_is_lossless(read_content, cells, expected):
    tables = read_content("items", build_item_tsv("x", cells))
    assert tables.items["x"].equals(pl.Series(expected), check_dtypes=True)
    assert not tables.notes


@pytest.mark.parametrize(
    "cells", [["1,234"], ["1.2.10"], ["01/02/2024"], ["1", "2", "about 3"], ["5%", "(3.50)"], ["1", "inf"]]
)
def test_ambiguous_attribute_stays_text_with_a_note(read_content, cells):
    tables = read_content("items", build_item_tsv("x", cells))
    assert list(tables.items["x"]) == cells
    assert "as text" in tables.notes[0] and "line" in tables.notes[0]


def test_json_and_parquet_types_are_preserved(read_content):
    record = {"id": "a", "code": "12", "size": 12, "ratio": 0.1, "new": True, "tags": ["x"], "box": {"w": 1}}
    for name, content in [("a.jsonl", json.dumps(record)), ("a.parquet", pl.DataFrame([record]))]:
        tables = read_content("items", content, name)
        assert tables.items.to_dicts() == [{key: record[key] for key in record if key != "box"}]
        assert "ignored 'box'" in tables.notes[0]
