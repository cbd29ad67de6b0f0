"""Event logs as review sites, recommenders and analytics tools export them."""

import pytest

from edgewise.readers import read
from edgewise.readers.options import Options


@pytest.mark.parametrize("columns", [{}, {"rating": "overall", "at": "unixReviewTime", "user": "reviewerID"}])
def test_amazon_reviews_are_timed_ratings(read_export, columns):
    events = read_export("interactions", "reviews-overall.jsonl", **columns).interactions
    assert set(events.select("item", "type", "weight").rows()) == {
        ("BAD", "rating", 1),
        ("GOOD", "rating", 5),
    }
    assert events["at"].null_count() == 0


@pytest.mark.parametrize(
    ("mapping", "expected_type"),
    [(("rating", "Note"), "rating"), (("Note", "stars"), "rating"), (("weight", "Note"), None)],
)
def test_mapped_field_name_sets_the_event_type(write_file, mapping, expected_type):
    path = write_file("a.csv", "user,item,Note\na,x,4\n")
    assert read("interactions", [path], Options(columns=[mapping])).interactions["type"][0] == expected_type


def test_gorse_feedback_type_is_the_event_type(read_export):
    assert read_export("interactions", "gorse-feedback.jsonl").interactions["type"].to_list() == [
        "like",
        "dislike",
    ]


@pytest.mark.parametrize("chunk_size", [8, 2**20])
def test_guest_rows_are_skipped_and_counted(get_export_path, chunk_size):
    tables = read("interactions", [get_export_path("guest-users.csv")], Options(chunk_size=chunk_size))
    assert tables.interactions["user"].to_list() == ["ana"]
    assert "4 guest row(s)" in tables.notes[0]


def test_zero_outside_the_scale_is_unrated(read_export):
    tables = read_export("interactions", "unrated-zero.csv")
    assert tables.interactions.select("type", "weight").rows() == [(None, None)] * 4 + [
        ("rating", 8),
        ("rating", 6),
    ]
    assert "4 value(s)" in tables.notes[-1] and "unrated" in tables.notes[-1]


@pytest.mark.parametrize(
    ("ratings", "unrated_count"),
    [
        ([0, 0, 0, 1], 0),
        ([0, 1, 2, 5], 0),
        ([0, -7.5, 9], 0),
        ([0, 80], 0),
        ([-1, 0, 1], 0),
        ([-1, -1, 9], 2),
    ],
)
def test_unrated_values_are_inferred_from_the_whole_file(write_file, ratings, unrated_count):
    rows = "".join(f"u{index},x,{rating}\n" for index, rating in enumerate(sorted(ratings * 40)))
    path = write_file("a.csv", "user,item,rating\n" + rows)
    events = read("interactions", [path], Options(chunk_size=256)).interactions
    assert events["type"].null_count() == 40 * unrated_count


def test_recbole_column_types_are_ignored(read_export, read_content):
    events = read_export("interactions", "recbole.inter").interactions
    assert events.select("user", "type", "weight").rows() == [("1", "rating", 4), ("2", "rating", 5)]
    assert events["at"].dt.epoch("s").to_list() == [881250949, 881250999]
    items = read_content(
        "items", "item_id:token\tmovie_title:token_seq\tyear:token\n1\tUp\t2009\n", "a.item"
    ).items
    assert items.to_dicts() == [{"id": "1", "title": "Up", "year": 2009}]


@pytest.mark.parametrize(("second_value", "expected_weights"), [(0, [None, None]), (2, [0, 2])])
def test_value_column_of_only_zeros_is_ignored(read_content, second_value, expected_weights):
    content = f"FeedbackType,UserId,ItemId,Value\nlike,a,x,0\nlike,b,x,{second_value}\n"
    assert read_content("interactions", content).interactions["weight"].to_list() == expected_weights
