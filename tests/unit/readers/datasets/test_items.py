"""Item fields, limits, and merging across rows and files."""

from datetime import UTC, datetime

import pytest

from edgewise.readers import read
from edgewise.schemas.limits import MAX_ATTRIBUTES, MAX_ID_BYTES, MAX_TEXT_CHARS


def build_item_tsv(column, cells):
    return f"id\t{column}\n" + "".join(f"{row_index}\t{cell}\n" for row_index, cell in enumerate(cells))


def test_fields_and_attributes_are_parsed_to_their_types(read_content):
    text = (
        "SKU,Name,Description,Category,authors,Published At,expires_at,hidden,Unit Price,inStock\n"
        "1,Cafe\u0301,Warm,\"Home, Garden|Tools\",\"['A, B', 'C']\",1995,2999-01-01,yes,2.5,TRUE\n"
    )
    assert read_content("items", text).items.row(0, named=True) == {
        "id": "1",
        "title": "Café",
        "text": "Warm",
        "categories": ["Home, Garden", "Tools"],
        "authors": ["A, B", "C"],
        "published_at": datetime(1995, 1, 1, tzinfo=UTC),
        "expires_at": datetime(2999, 1, 1, tzinfo=UTC),
        "hidden": True,
        "unit_price": 2.5,
        "inStock": True,
    }


def test_attribute_has_one_type_across_files(write_file):
    first_path = write_file("a.csv", "id,code,price,zip\n1,1.50,2,10115\n")
    second_path = write_file("b.csv", "id,code,price\n2,007,2.5\n")
    assert read("items", [first_path, second_path]).items.rows() == [
        ("1", "1.50", 2.0, "10115"),
        ("2", "007", 2.5, None),
    ]


def test_duplicate_ids_keep_the_last_values_and_all_aliases(read_content):
    tables = read_content("items", "id,title,text,aliases\nb,Old,Kept,x\na,A,,\nb,New,,y|x\n")
    assert tables.items.rows() == [("b", "New", "Kept", ["x", "y"]), ("a", "A", None, None)]
    assert "Merged 1 row(s)" in tables.notes[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id\n" + "é" * (MAX_ID_BYTES // 2 + 1), "line 2, column 'id'"),
        (build_item_tsv("aliases", ["x" * (MAX_ID_BYTES + 1)]), "line 2, column 'aliases'"),
        (build_item_tsv("text", ["x" * (MAX_TEXT_CHARS + 1)]), "line 2, column 'text'"),
        (build_item_tsv("Catalog", ["x"]), "rename the column"),
        (build_item_tsv("ew_vector", ["x"]), "rename the column"),
        (
            ",".join(["id", *(f"a{index}" for index in range(MAX_ATTRIBUTES + 1))])
            + "\nx"
            + ",x" * (MAX_ATTRIBUTES + 1),
            "limit",
        ),
    ],
    ids=["id", "alias", "text", "catalog", "prefix", "attributes"],
)
def test_size_limits_and_reserved_names_are_enforced(get_error_message, text, expected):
    message = get_error_message("items", text)
    assert expected in message and len(message) < 400


def test_list_column_accepts_scalar_values(read_content):
    text = '{"id": 1, "authors": "A; B", "tags": "x"}\n{"id": 2, "authors": ["C"], "tags": ["y"]}\n{"id": 3}'
    assert read_content("items", text, "a.jsonl").items.rows() == [
        ("1", ["A", "B"], ["x"]),
        ("2", ["C"], ["y"]),
        ("3", None, None),
    ]
