"""Reading of Excel workbooks."""

from datetime import UTC, date, datetime, time

import pytest
import xlsxwriter

from edgewise.errors import InvalidInput
from edgewise.readers import read
from edgewise.readers.options import Options

NUMBER_FORMATS = {datetime: "m/d/yy h:mm", date: "dd.mm.yyyy", time: "hh:mm"}


@pytest.fixture
def write_workbook(tmp_path):
    def write_workbook(**sheets):
        path = tmp_path / "a.xlsx"
        with xlsxwriter.Workbook(path) as workbook:
            for name, rows in sheets.items():
                sheet = workbook.add_worksheet(name)
                for row_index, row in enumerate(rows):
                    for column_index, value in enumerate(row, 1):
                        cell_format = workbook.add_format({"num_format": NUMBER_FORMATS.get(type(value), "")})
                        sheet.write(row_index, column_index, value, cell_format)
        return path

    return write_workbook


def test_typed_cells_below_a_title_equal_the_clean_csv(write_workbook, read_content):
    rows = [
        [],
        ["Ratings of February"],
        ["Customer ID", "SKU", "Stars", "Date"],
        [7, "007", 4.5, datetime(2024, 2, 1, 10, 0, 1)],  # noqa: DTZ001
        [],
        ["NA", 9780306406157, 1.234, date(2024, 2, 3)],
        ["Total", None, 5.734],
    ]
    clean_csv = "user,item,rating,at\n7,007,4.5,2024-02-01 10:00:01\nNA,9780306406157,1.234,2024-02-03\n"
    assert read("interactions", [write_workbook(A=rows)]).interactions.equals(
        read_content("interactions", clean_csv).interactions
    )


def test_date_and_time_columns_are_combined(write_workbook):
    path = write_workbook(A=[["user", "item", "date", "time"], ["u", "i", date(2024, 2, 1), time(10, 5, 9)]])
    assert read("interactions", [path]).interactions["at"][0] == datetime(2024, 2, 1, 10, 5, 9, tzinfo=UTC)


def test_attributes_keep_their_types(write_workbook):
    path = write_workbook(A=[["id", "price", "new", "code", "dose"], [1, 2.5, True, "0123", 1e-12]])
    assert read("items", [path]).items.row(0) == ("1", 2.5, True, "0123", 1e-12)


def test_number_stored_as_text_can_be_ambiguous(write_workbook):
    path = write_workbook(A=[["user", "item", "weight", "price"], ["u", "i", "1.200", 2.5], ["u", "j", 3, 1]])
    with pytest.raises(InvalidInput, match="is ambiguous"):
        read("interactions", [path])
    events = read("interactions", [path], Options(decimal="comma")).interactions
    assert events["weight"].to_list() == [1200, 3]


def test_error_cell_is_null_with_a_note(tmp_path):
    path = tmp_path / "a.xlsx"
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["id", "title"])
        sheet.write(1, 0, "x")
        sheet.write_formula(1, 1, "=1/0", None, "#DIV/0!")
    tables = read("items", [path])
    assert tables.items["title"][0] is None and "such as B2, contain an error" in tables.notes[0]


def test_id_that_a_spreadsheet_rounded_is_rejected(write_workbook, get_error_message):
    with pytest.raises(InvalidInput, match=r"row 4, column 'id'.*rounded"):
        read("items", [write_workbook(A=[[], ["id"], ["9007199254740993"], [9007199254740993]])])
    assert "rounded" in get_error_message("items", "id\n9.78031E+12\n")


def test_sheet_is_selected_by_its_columns_or_by_the_option(write_workbook):
    event_rows = [["user", "item"], ["u", "i"]]
    assert (
        len(
            read("interactions", [write_workbook(Notes=[["Read me"]], Empty=[], Log=event_rows)]).interactions
        )
        == 1
    )
    path = write_workbook(May=event_rows, June=[*event_rows, ["v", "j"]])
    with pytest.raises(InvalidInput, match="'May', 'June'; select one with --sheet"):
        read("interactions", [path])
    assert len(read("interactions", [path], Options(sheet="june")).interactions) == 2
    assert len(read("interactions", [path], Options(sheet="1")).interactions) == 1
    with pytest.raises(InvalidInput, match="has no sheet 'July'"):
        read("interactions", [path], Options(sheet="July"))
