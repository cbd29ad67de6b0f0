"""Parsing of id columns."""

import polars as pl


def test_numeric_ids_keep_their_digits(read_content, get_error_message):
    text = '{"id": 9007199254740993}\n{"id": 704.0010}\n{"id": "007"}\n{"id": 7}'
    assert list(read_content("items", text, "a.jsonl").items["id"]) == [
        "9007199254740993",
        "704.0010",
        "007",
        "7",
    ]
    assert (
        read_content("items", pl.DataFrame({"id": [2**53 + 1]}), "a.parquet").items.item()
        == "9007199254740993"
    )
    assert read_content("items", pl.DataFrame({"id": [7.0]}), "a.parquet").items.item() == "7"
    assert "row 2" in get_error_message("items", pl.DataFrame({"id": [7.0, 2.0**53]}), "a.parquet")


def test_float_formatted_ids_are_preserved_with_a_note(read_content):
    tables = read_content("items", "id\n1.0\n2.0\n")
    assert list(tables.items["id"]) == ["1.0", "2.0"] and "ends in .0" in tables.notes[0]
