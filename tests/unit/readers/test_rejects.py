"""Skipping of invalid rows (`--skip-bad-rows`) and rejects files."""

import csv

import polars as pl
import pytest

from edgewise.errors import InvalidInput
from edgewise.readers import read
from edgewise.readers.options import Options


def get_rejection_reasons(options):
    (rejected_rows,) = options.rejects.rows_by_source.values()
    return {position: reason for position, reason, _ in rejected_rows}


def test_invalid_rows_are_recorded_with_line_and_reason(write_file):
    lines = [
        "id,user,item,weight",
        "1,a,x,1",
        "2,,x,1",
        "3,a,y,good",
        "4,a,z",
        '5,a,"z,1',
        "1,b,x,1",
        "6,c,x,1.234",
    ]
    options = Options.from_arguments("UTC", skip=True)
    events = read("interactions", [write_file("a.csv", "\n".join(lines))], options).interactions
    assert events.select("id", "weight").rows() == [("1", 1), ("1", 1), ("6", 1.234)]
    expected = {
        3: "is empty",
        4: "'good' is not a number",
        5: "3 cell(s)",
        6: "a quote",
    }
    assert list(get_rejection_reasons(options)) == list(expected)
    assert all(expected[line] in reason for line, reason in get_rejection_reasons(options).items())


@pytest.mark.parametrize(
    ("kind", "name", "content", "lines"),
    [
        ("items", "a.jsonl", '{"id": 1}\n{"id": 2\n5\n{"id": [4]}\n{"id": 5}\n', [2, 3, 4]),
        ("items", "a.parquet", pl.DataFrame({"id": ["1", None, "5"]}), [2]),
        ("papers", "a.csv", "id,year\n1,2020\n2,soon\n5,2021\n", [3]),
        ("citations", "a.csv", "source,target\n1,2\n3,\n5,6\n", [3]),
        ("triples", "a.tsv", "a\tr\tb\nc\tr\nd\tr\te\n", [2]),
    ],
)
def test_invalid_rows_are_skipped_in_every_kind_and_format(write_file, kind, name, content, lines):
    options = Options.from_arguments("UTC", skip=True)
    assert list(read(kind, [write_file(name, content)], options).count_rows().values()) == [2]
    assert list(get_rejection_reasons(options)) == lines


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["01/02/2024", "soon", "03/04/2024"], "ambiguous"),
        (["13/01/2024", "01/13/2024", "14/01/2024", "01/02/2024"], "ambiguous"),
        (["soon", "later"], "Every row is invalid"),
    ],
)
def test_ambiguous_column_or_no_valid_row_is_an_error_despite_skipping(write_file, cells, expected):
    path = write_file("a.csv", "user,item,at\n" + "".join(f"u,i,{cell}\n" for cell in cells))
    with pytest.raises(InvalidInput, match=expected):
        read("interactions", [path], Options.from_arguments("UTC", skip=True))


def test_rejects_file_is_new_escapes_formulas_and_loads_after_correction(write_file, tmp_path):
    existing_path = write_file("a.rejects.csv", "existing")
    options = Options.from_arguments("UTC", skip=True)
    read("items", [write_file("a.csv", "id,title,hidden\n1,Good,no\n007,=1+1,maybe\n")], options)
    (path,) = options.rejects.write_files(tmp_path).values()
    assert existing_path.read_text() == "existing" and path.name == "a.rejects-2.csv"
    text = path.read_text(encoding="utf-8-sig")
    line, reason, *cells = list(csv.reader(text.splitlines()))[1]
    assert (line, cells) == ("3", ["007", "'=1+1", "maybe"]) and "is not a Boolean" in reason
    corrected_path = write_file("corrected.csv", text.replace(",maybe", ",yes"))
    assert read("items", [corrected_path]).items.to_dicts() == [
        {"id": "007", "title": "=1+1", "hidden": True}
    ]
