"""Event types, row order and duplicate detection in event logs."""

import polars as pl
import pytest

from edgewise.readers import read
from edgewise.readers.options import Options


def build_event_log(column, *cells, separator="\t"):
    rows = [("user", "item", column), *(("u", "i", cell) for cell in cells)]
    return "".join(separator.join(row) + "\n" for row in rows)


def test_identical_rows_and_row_order_are_preserved(read_content):
    tables = read_content("interactions", "user,item,browser\nb,1,x\na,2,y\nb,1,x\n")
    expected = [(None, user_id, item_id, None, None, None) for user_id, item_id in ("b1", "a2", "b1")]
    assert tables.interactions.rows() == expected
    assert "ignored the column(s) 'browser'" in tables.notes[0]


def test_types_that_differ_only_in_spelling_are_noted(read_content):
    assert (
        "'view', 'VIEW'"
        in read_content("interactions", build_event_log("type", "view", "buy", "VIEW")).notes[0]
    )


def test_rows_with_one_id_are_duplicates_only_if_all_fields_are_equal(write_file):
    path = write_file("a.csv", "id,user,item,weight\ne1,u,x,1\ne1,u,x,2\ne1,u,y,1\ne1,v,x,1\ne1,u,x,1\n")
    events = pl.concat(read("interactions", [path]).events)
    assert events["replay"].to_list() == [True, False, False, False, False]
    assert events["repeat"].to_list() == [None, 1, None, None, None]


def test_timed_rows_of_overlapping_files_are_kept_once_per_occurrence(write_file):
    paths = [write_file(f"{count}.csv", "user,item,at\n" + "u,x,2024-01-01\n" * count) for count in (3, 2)]
    events = pl.concat(read("interactions", paths).events).filter(replay=False)
    assert events["repeat"].sort().to_list() == [None, 1, 2]


@pytest.mark.parametrize(
    ("header", "expected_type"),
    [
        ("rating", "rating"),
        ("STARS", "rating"),
        ("Star Rating", "rating"),
        ("score", None),
        ("operating", None),
    ],
)
def test_rating_column_sets_the_event_type(write_file, header, expected_type):
    path = write_file("a.csv", f"user,item,{header}\na,x,4\n")
    events = read("interactions", [path], Options(columns=[("weight", header)])).interactions
    assert events["type"][0] == expected_type


def test_type_column_overrides_the_rating_column(read_content):
    assert (
        read_content("interactions", "user,item,rating,type\na,x,4,review\n").interactions["type"][0]
        == "review"
    )
