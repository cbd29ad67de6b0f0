"""Discovery and parsing of MIND files."""

import csv
import io
from datetime import UTC, datetime
from pathlib import Path

import pytest

from edgewise.errors import InvalidInput
from edgewise.readers import read
from edgewise.readers.options import Options


def build_entity_json(surface_forms):
    return f'[{{"Label": "Oslo", "Type": "G", "WikidataId": "Q1", "SurfaceForms": {surface_forms}}}]'


TITLE_ENTITIES = build_entity_json('["Oslo"]')
ABSTRACT_ENTITIES = build_entity_json('["OSLO", "Oslo"]')
NEWS_TSV = (
    f'N1\tnews|local\t007\t"Never, says Oslo\tA café shuts.\thttp://a.test/1\t{TITLE_ENTITIES}\t{ABSTRACT_ENTITIES}\n'
    'N2\tsports\t\t"Quoted"\t\t\t[]\t\n'
)
TRAIN_TSV = (
    "1\tU1\t11/10/2019 1:05:09 PM\tN1 N2 N1\tN3-1 N4-0 N-5-1\n"
    "2\tU2\t11/9/2019 12:00:01 AM\t\tN3-0\n"
    "3\tU1\t11/9/2019 9:00:00 AM\tN1 N2 N1\tN4-1\n"
)
DEV_TSV = "1\tU1\t11/12/2019 9:00:00 AM\tN2 N1 N4\tN6-1 N3-0\n"
BEHAVIORS_FILE = "behaviors.tsv"


@pytest.fixture
def mind_directory(tmp_path, write_file):
    for split, content in (("train", TRAIN_TSV), ("dev", DEV_TSV)):
        (tmp_path / split).mkdir()
        write_file(f"{split}/{BEHAVIORS_FILE}", content)
    write_file("news.tsv.gz", NEWS_TSV)
    write_file("entity_embedding.vec", "Q2\t1\t2\t\nQ1\t0.5\t-1\t\n")
    write_file("relation_embedding.vec.gz", "P1\t1\t2\t\n")
    return tmp_path


def test_directory_provides_articles_and_entities(mind_directory):
    tables = read("mind", [mind_directory])
    assert tables.items_are_articles
    assert tables.items.select("id", "title", "text", "categories", "subcategory", "url").rows() == [
        ("N1", '"Never, says Oslo', "A café shuts.", ["news|local"], "007", "http://a.test/1"),
        ("N2", '"Quoted"', None, ["sports"], None, None),
    ]
    assert tables.mentions.rows() == [("N1", "Q1", ["Oslo", "OSLO"])]
    assert tables.entities.rows() == [("Q1", "Oslo", [0.5, -1.0]), ("Q2", None, [1.0, 2.0])]
    assert tables.relations.rows() == [("P1", None)]


def test_renamed_file_is_detected_with_the_requested_encoding(write_file):
    path = write_file("articles.txt", NEWS_TSV.encode("cp1252"))
    assert read("mind", [path], Options(encoding="cp1252")).items["text"][0] == "A café shuts."


def test_impressions_are_sorted_by_time_and_unchanged_histories_are_null(mind_directory):
    impressions = read("mind", [mind_directory / "dev", mind_directory / "train"], "Europe/Oslo").impressions
    assert impressions.drop("id").rows() == [
        ("U2", datetime(2019, 11, 8, 23, 0, 1, tzinfo=UTC), ["N3"], [], []),
        ("U1", datetime(2019, 11, 9, 8, tzinfo=UTC), ["N4"], ["N4"], ["N1", "N2", "N1"]),
        ("U1", datetime(2019, 11, 10, 12, 5, 9, tzinfo=UTC), ["N3", "N4", "N-5"], ["N3", "N-5"], None),
        ("U1", datetime(2019, 11, 12, 8, tzinfo=UTC), ["N6", "N3"], ["N6"], ["N2", "N1", "N4"]),
    ]


def test_held_out_behaviors_are_loaded_only_if_specified(mind_directory):
    tables = read("mind", [mind_directory])
    assert tables.impressions.height == 3
    assert [note for note in tables.notes if f"mind {mind_directory / 'dev'}" in note]
    all_splits = read("mind", [mind_directory, mind_directory / "dev"])
    assert all_splits.impressions.height == 4 and not all_splits.notes


def test_split_directory_uses_the_news_of_its_parent(mind_directory, monkeypatch):
    monkeypatch.chdir(mind_directory / "dev")
    tables = read("mind", [Path()])
    assert (tables.items.height, tables.impressions.height) == (2, 1)


def test_files_are_detected_in_any_order_and_under_other_names(mind_directory, write_file):
    tables = read(
        "mind",
        [
            write_file("monday.tsv", DEV_TSV),
            mind_directory / "entity_embedding.vec",
            write_file("a.txt", NEWS_TSV),
        ],
    )
    assert (tables.items.height, tables.impressions.height, tables.entities.height) == (2, 1, 2)


def test_directory_without_a_training_split_is_rejected(tmp_path, write_file):
    (tmp_path / "dev").mkdir()
    write_file(f"dev/{BEHAVIORS_FILE}", DEV_TSV)
    with pytest.raises(InvalidInput, match=r"specify one of .*dev"):
        read("mind", [tmp_path])


def test_impression_ids_depend_on_content_and_not_on_line_numbers(read_content):
    def read_ids(content, time_zone="UTC"):
        return read_content("mind", content, BEHAVIORS_FILE, time_zone).impressions["id"].to_list()

    assert read_ids(TRAIN_TSV + DEV_TSV) == read_ids(TRAIN_TSV) + read_ids("9" + DEV_TSV, "Asia/Tokyo")
    assert len(set(read_ids(TRAIN_TSV + DEV_TSV))) == 4
    assert read_ids(DEV_TSV + DEV_TSV) == read_ids(DEV_TSV)
    assert len(set(read_ids(DEV_TSV + "9" + DEV_TSV))) == 2


def test_unlabeled_impressions_have_no_clicks(read_content):
    tables = read_content("mind", "1\tU1\t11/16/2019 9:00:00 AM\tN1\tN2 N3\n", BEHAVIORS_FILE)
    assert tables.impressions.select("shown", "clicked").rows() == [(["N2", "N3"], [])]
    assert "no labels" in tables.notes[0]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(
    ("name", "content", "header"),
    [
        (
            "news.tsv",
            NEWS_TSV,
            "news_id category subcategory title abstract url title_entities abstract_entities",
        ),
        (BEHAVIORS_FILE, TRAIN_TSV, "impression_id user_id time history impressions"),
    ],
)
def test_added_quoting_or_header_does_not_change_the_result(read_content, quoting, name, content, header):
    def read_rows(text):
        tables = read_content("mind", text, name)
        return [
            table.rows() for table in (tables.items, tables.mentions, tables.impressions) if table is not None
        ]

    for header_rows in ([], [header.split()]):
        buffer = io.StringIO()
        rows = [line.split("\t") for line in content.splitlines()]
        csv.writer(buffer, delimiter="\t", quoting=quoting).writerows(header_rows + rows)
        assert read_rows("\ufeff" + buffer.getvalue()) == read_rows(content)


@pytest.mark.parametrize(
    ("line", "column", "expected"),
    [
        ("2\tU1\t11/13/2019 9:00:00 AM\tN1-1", "impressions", "4 cell(s)"),
        ("2\t\t11/13/2019 9:00:00 AM\t\tN1-1", "user", "is empty"),
        ("2\tU1\t11/31/2019 9:00:00 AM\t\tN1-1", "time", "is not a timestamp"),
        ("2\tU1\t\t\tN1-1", "time", "is missing"),
        ("2\tU1\t11/13/2019 9:00:00 AM\tN1,N2\tN1-1", "history", "with spaces"),
        (f"2\tU1\t11/13/2019 9:00:00 AM\tN1 {'N' * 1025}\tN1-1", "history", "over 1024 bytes"),
        ("2\tU1\t11/13/2019 9:00:00 AM\t\t", "impressions", "is empty"),
        ("2\tU1\t11/13/2019 9:00:00 AM\t\tN1-1 N2", "impressions", "label"),
        ("2\tU1\t11/13/2019 9:00:00 AM\t\tN1-2", "impressions", "label"),
    ],
    ids=range(9),
)
def test_malformed_impression_error_names_line_and_column(get_error_message, line, column, expected):
    message = get_error_message("mind", f"{DEV_TSV}\n{line}\n", BEHAVIORS_FILE)
    assert f"line 3, column '{column}'" in message and expected in message


def test_ambiguous_reformatted_date_is_rejected(get_error_message):
    assert "ambiguous" in get_error_message("mind", "1\tU1\t09/11/2019 13:05\t\tN1-1\n", BEHAVIORS_FILE)


@pytest.mark.parametrize("cell", ['[{"Label": "x"', '[{"Label": "x"}]', "[1]", "Oslo", "7", "[],[]", "[] x"])
def test_malformed_entity_error_names_line_and_column(get_error_message, cell):
    message = get_error_message("mind", f"{NEWS_TSV}N3\t\t\tTitle\t\t\t{cell}\t[]\n{NEWS_TSV}", "news.tsv")
    assert "line 3, column 'title_entities'" in message


def test_caption_line_above_the_news_is_rejected(get_error_message):
    assert "line 1, column 'id': 'Our news'" in get_error_message(
        "mind", "Our news" + "\t" * 7 + f"\n{NEWS_TSV}", "news.tsv"
    )
