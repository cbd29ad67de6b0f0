"""Workbooks that are small on disk but would not fit in memory."""

import io
import zipfile

import xlsxwriter


def build_workbook(cells):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as workbook:
        worksheet = workbook.add_worksheet()
        for reference, value in cells.items():
            worksheet.write(reference, value, workbook.add_format({"bold": True}) if value is None else None)
    return buffer.getvalue()


def test_distant_value_is_rejected(get_error_message):
    content = build_workbook({"A1": "id", "AH1048576": "x"})
    assert "extends to the cell AH1048576" in get_error_message("items", content, "a.xlsx")


def test_distant_formatted_empty_cell_is_accepted(read_content):
    content = build_workbook({"A1": "id", "A2": "a", "AH1048576": None})
    assert read_content("items", content, "a.xlsx").items["id"].to_list() == ["a"]


def test_excessively_repeated_shared_string_is_rejected(get_error_message):
    content = build_workbook({f"A{row}": "x" * 32_000 for row in range(1, 1200)})
    assert "maximum ratio" in get_error_message("items", content, "a.xlsx")


def test_unusual_compression_method_is_rejected(get_error_message):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    assert "compression method" in get_error_message("items", buffer.getvalue(), "a.xlsx")
