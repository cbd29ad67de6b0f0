"""Explicit column mappings (`--map`)."""

import pytest

from edgewise.errors import InvalidInput
from edgewise.readers import read
from edgewise.readers.options import Options

ORDERS_CSV = "Orders of May\nBuyer,Thing,When,id\nann,007,2024-05-01,1\n"


@pytest.mark.parametrize(
    "columns",
    [
        [("user", "Buyer"), ("item", "Thing"), ("at", "When"), ("id", "")],
        [("buyer", "user"), ("Thing", "item"), ("timestamp", "when"), ("id", "")],
    ],
)
def test_mapping_is_accepted_in_either_order(write_file, columns):
    path = write_file("a.csv", ORDERS_CSV)
    options = Options(columns=columns)
    event = read("interactions", [path], options).interactions.row(0, named=True)
    assert (event["id"], event["user"], event["item"], event["at"].day) == (None, "ann", "007", 1)
    assert options.resolved_columns[str(path)] == {"user": "Buyer", "item": "Thing", "at": "When"}


def test_mapping_overrides_synonyms(write_file):
    swapped_options = Options(columns=[("user", "item"), ("item", "user")])
    events = read("interactions", [write_file("a.csv", "user,item\na,b\n")], swapped_options).interactions
    assert events["user"][0] == "b"
    path = write_file("b.csv", "id,title,label\n1,Dr,Lamp\n")
    tables = read("items", [path], Options(columns=[("title", "label")]))
    assert tables.items.to_dicts() == [{"id": "1", "title": "Lamp"}] and "ignored" in tables.notes[0]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ([], "--map user=COLUMN"),
        ([("who", "Buyer")], "the fields are id, user"),
        ([("user", "Byer")], "none of the columns"),
        ([("user", "Buyer"), ("user", "Thing")], "two columns"),
    ],
)
def test_invalid_mapping_is_rejected(write_file, columns, expected):
    with pytest.raises(InvalidInput, match=expected):
        read("interactions", [write_file("a.csv", ORDERS_CSV)], Options(columns=columns))
