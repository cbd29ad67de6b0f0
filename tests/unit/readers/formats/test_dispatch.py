"""Behavior that all tabular file formats share."""

import json

import polars as pl
import pytest

IDS = ["007", "7", "0704.0010", "quant-ph/0112019", "9007199254740993", "NA", "A", "a"]
ID_PAIRS = pl.DataFrame({"user": IDS, "item": IDS})


@pytest.mark.parametrize("gzip_suffix", ["", ".gz"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", ID_PAIRS.write_csv()),
        ("a.CSV", ID_PAIRS.write_csv(quote_style="always")),
        ("a.tsv", ID_PAIRS.write_csv(separator="\t")),
        ("a.jsonl", ID_PAIRS.write_ndjson()),
        ("a.json", json.dumps(ID_PAIRS.to_dicts(), indent=2)),
        ("a.json", json.dumps({"events": ID_PAIRS.to_dicts()})),
        ("a.parquet", ID_PAIRS),
    ],
    ids=["csv", "quoted", "tsv", "jsonl", "list", "wrapped", "parquet"],
)
def test_ids_stay_unchanged_and_distinct_in_every_format(read_content, name, content, gzip_suffix):
    assert (
        read_content("interactions", content, name + gzip_suffix)
        .interactions.select("user", "item")
        .equals(ID_PAIRS)
    )


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.csv",
            'Title\n\nid,text,hidden\n1,"a\r\nb\nc",no\n\n2,d,maybe\n',
            "line 8, column 'hidden': 'maybe'",
        ),
        ("a.csv", "id,title,price\n1,a,2\n2,b, c,3\n", "line 3, column 4"),
        ("a.csv", "id,title,price\n1,a,2\n2,b, c,\n", "line 3, column 4"),
        ("a.csv", "id,title,price,\n1,a,2,\n2,b, c,3\n", "line 3, column 4"),
        ("a.csv", "id,title,price\n1,2\n", "line 2, column 'price'"),
        ("a.csv", 'id,title\n1,a\n2,"b\n3,c\n', "line 3: a quote"),
        ("a.csv", "id,title\n1,a\n,b\n", "line 3, column 'id'"),
        ("a.csv", "id,title\n1,a\n2,é\n".encode("latin-1"), "line 3: the text is not UTF-8"),
        ("a.csv", "1,a\n2,b\n", "no column is named 'id'"),
        ("a.csv", "id,Title,title\n1,a,b\n", "all name title"),
        ("a.csv", "id,x,x\n1,a,b\n", "two columns"),
        ("a.csv", "\n", "is empty"),
        ("a.jsonl", '{"id": 1}\n\n{"id": 2\n{"id": 3}\n', "line 3: invalid JSON"),
        ("a.jsonl", '{"id": 1}\n5\n', "line 2"),
        ("a.jsonl", '{"id": 1}\n{"id": [2]}\n', "line 2, column 'id'"),
        ("a.jsonl", '{"id": 1}\n{"id": {"a": 2}}\n', "line 2, column 'id'"),
        ("a.jsonl", '{"id": 1}\n{"id": 2, "authors": [{"rank": "x"}]}\n', "line 2, column 'authors'"),
        ("a.jsonl", '{"id": "\\ud800"}\n', "line 1"),
        ("a.jsonl", "{}\n", "no column is named 'id'"),
        ("a.json", '[\n{"id": 1},\n{"id": null}\n]', "line 3, column 'id'"),
        ("a.json", '[\n{"id": 1},\n', "never closed"),
        ("a.parquet", b"PAR1", "Parquet file is truncated or corrupt"),
        ("a.xlsx", b"PK", "workbook is truncated"),
        ("a.bib", "@misc{a, title={b}}", "kind papers"),
    ],
)
def test_malformed_file_error_names_the_position(get_error_message, name, content, expected):
    assert expected in get_error_message("items", content, name)
