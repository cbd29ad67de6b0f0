"""Parsing of timestamp and number columns, including format inference."""

from datetime import UTC, date, datetime

import polars as pl
import pytest

TIMESTAMP = datetime(2024, 1, 31, 13, 5, 9, tzinfo=UTC)


def build_event_log(column, *cells, separator="\t"):
    rows = [("user", "item", column), *(("u", "i", cell) for cell in cells)]
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31T13:05:09Z",
        "2024-01-31 14:05:09",
        "2024-01-31T18:35:09.000+0530",
        "2024-01-31 08:05:09-05",
        "2024-01-31 13:05:09 UTC",
        "31.01.2024 14:05:09",
        "31/01/24 14:05:09",
        "1/31/2024 2:05:09 PM",
        "January 31st, 2024 at 2:05:09 pm",
        "Wed, 31 Jan 2024 13:05:09 GMT",
        "Wed Jan 31 13:05:09 +0000 2024",
        "20240131140509",
        "1706706309",
        "1706706309.0",
        "1706706309000",
        "1706706309000000",
        "1706706309000000000",
        "45322.586909722",
    ],
)
def test_common_timestamp_formats_are_parsed(read_content, cell):
    tables = read_content("interactions", build_event_log("at", cell, ""), time_zone="Europe/Berlin")
    assert tables.interactions["at"].to_list() == [TIMESTAMP, None]


def test_naive_parquet_timestamps_use_the_time_zone(read_content):
    for stored_value, expected in [
        (TIMESTAMP, TIMESTAMP),
        (TIMESTAMP.replace(hour=14, tzinfo=None), TIMESTAMP),
        (date(2024, 1, 31), datetime(2024, 1, 30, 23, tzinfo=UTC)),
    ]:
        frame = pl.DataFrame({"user": [1], "item": [2], "at": [stored_value]})
        assert (
            read_content("interactions", frame, "a.parquet", "Europe/Berlin").interactions["at"][0]
            == expected
        )


@pytest.mark.parametrize(
    ("cells", "expected_day"),
    [(("01/02/2024", "13/02/2024"), 1), (("01/02/2024", "01/13/2024"), 2), (("01.02.2024",), 1)],
)
def test_date_order_is_inferred_from_the_column(read_content, cells, expected_day):
    assert (
        read_content("interactions", build_event_log("at", *cells)).interactions["at"][0].day == expected_day
    )


def test_repeated_local_hour_is_noted(read_content):
    assert (
        "repeats"
        in read_content(
            "interactions", build_event_log("at", "2024-10-27 02:30"), time_zone="Europe/Berlin"
        ).notes[0]
    )


@pytest.mark.parametrize(
    ("column", "cells", "expected"),
    [
        ("at", ("01/01/2024", "01/02/2024"), "is ambiguous"),
        ("at", ("13/01/2024", "01/13/2024"), "is not a timestamp"),
        ("at", ("2024-01-01", "2024-02-30"), "is not a timestamp"),
        ("at", ("20240101", "20241340"), "is not a timestamp"),
        ("at", ("2024-01-01", "2024-01-01 25:00"), "is not a timestamp"),
        ("at", ("2024-01-01", "2024-01-01 10:00 CST"), "is not a timestamp"),
        ("at", ("1706706309", "1.70671E+09"), "is not a timestamp"),
        ("at", ("1706706309", "9" * 30), "is not a timestamp"),
        ("at", ("2024-01-01", "2024-03-31 02:30"), "does not exist in Europe/Berlin"),
        ("at", ("2024-01-01", "2999-01-01"), "is far in the future"),
        ("weight", ("1", "good"), "is not a number"),
        ("weight", ("1.5", "2,5"), "is not a number"),
        ("weight", ("1", "1,234"), "is ambiguous"),
        ("weight", ("1", "NaN"), "is not a finite number"),
        ("weight", ("1", "1e999"), "is not a finite number"),
    ],
)
def test_invalid_or_ambiguous_value_is_rejected(get_error_message, column, cells, expected):
    message = get_error_message("interactions", build_event_log(column, *cells), time_zone="Europe/Berlin")
    assert f"line 3, column '{column}': '{cells[1]}' {expected}" in message


def test_point_before_three_digits_is_ambiguous_only_in_semicolon_files(read_content, get_error_message):
    assert (
        read_content("interactions", build_event_log("weight", "1.234", separator=",")).interactions[
            "weight"
        ][0]
        == 1.234
    )
    assert "ambiguous" in get_error_message("interactions", build_event_log("weight", "1.234", separator=";"))
