"""Parses dates and times in common formats. The order of day and month is inferred from the entire column."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from edgewise.readers.parsing import values
from edgewise.readers.parsing.format_inference import DOMINANCE_RATIO, select_best_parse
from edgewise.readers.source_table import SourceTable
from edgewise.readers.tables import TIMESTAMP_DTYPE
from edgewise.schemas.limits import MAX_FUTURE_OFFSET


class _DateOrderFormats(NamedTuple):
    """The `strptime` formats of a date order, and the separators with which that order is in use."""

    formats: tuple[str, ...]
    separators: str


_FORMAT_HINT = "write it like 2024-01-31 or 2024-01-31T14:30:00Z"
_INVALID_TIMESTAMP = f"is not a timestamp; {_FORMAT_HINT}"
#: Splits text into a date, an optional time of day, an optional UTC offset, and a year that follows the time.
_TIMESTAMP_PATTERN = (
    r"(?i)^(?<date>.*?)(?:(?:T|,?\s+(?:at\s+)?)(?<hour>\d\d?):(?<minute>\d\d)"
    r"(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?\s*(?:(?<meridiem>[ap])\.?m\.?)?\s*(?<utc>Z|UTC|GMT)?\s*"
    r"(?:(?<offset_sign>[+-])(?<offset_hours>[01]?\d):?(?<offset_minutes>[0-5]\d)?)?"
    r"(?<trailing_year>\s+\d{4})?)?$"
)
#: Text that is removed before `strptime`: a weekday, an ordinal suffix, "of", and the "t" of "Sept".
_DATE_NOISE_PATTERN = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\bof\b|(?<=sep)t\b"
)
_UNAMBIGUOUS_DATE_FORMATS = (
    "%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y",
    "%Y %m", "%b %Y", "%B %Y",
)  # fmt: skip
#: No locale writes the month first with dots, or a two-digit year first with a separator other than hyphens.
_DATE_ORDERS = {
    "dmy": _DateOrderFormats(("%d %m %Y", "%d %m %y"), "./- "),
    "mdy": _DateOrderFormats(("%m %d %Y", "%m %d %y"), "/-"),
    "ymd": _DateOrderFormats(("%y %m %d",), "-"),
}
#: The spreadsheet serial number of 1970-01-01.
_UNIX_EPOCH_SERIAL = 25569
#: The serial numbers that are accepted as dates: the years 1954 to 2119.
_SERIAL_RANGE = (20_000, 80_000)
_SECONDS_PER_DAY = 86_400


def parse_timestamps(
    table: SourceTable, column: str, *, allow_future: bool = False, allow_years: bool = False
) -> pl.Series:
    """Return a column as UTC timestamps. A value without a UTC offset is in the time zone of `table.options`.

    Args:
        table: The table or chunk that contains the column.
        column: The name of the column.
        allow_future: Whether to accept timestamps more than `MAX_FUTURE_OFFSET` from now.
        allow_years: Whether a four-digit number such as 1995 is a year instead of seconds since 1970.

    Raises:
        InvalidInput: A cell is invalid or out of range, or the date order of the column is ambiguous.
    """
    cells = table.cells[column]
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
        timestamps = cells.cast(TIMESTAMP_DTYPE)
    elif isinstance(cells.dtype, pl.Datetime | pl.Date):
        timestamps = _convert_local_to_utc(table, column, cells.cast(pl.Datetime("us")))
    else:
        cells = values.normalize_missing(values.parse_strings(table, column))
        is_numeric = cells.str.contains(r"^-?\d+([.,]\d+)?$")
        timestamps = pl.repeat(None, len(cells), dtype=TIMESTAMP_DTYPE, eager=True)
        if is_numeric.any():
            timestamps = _parse_numeric(table, column, cells.set(~is_numeric, None), allow_years)
        if not is_numeric.all():
            timestamps = timestamps.fill_null(_parse_formatted(table, column, cells.set(is_numeric, None)))
        table.reject_rows(timestamps.is_null() & cells.is_not_null(), column, _INVALID_TIMESTAMP)
    if not allow_future:
        is_future = timestamps > datetime.now(UTC) + MAX_FUTURE_OFFSET
        table.reject_rows(is_future, column, "is far in the future; check the clock and the unit")
    # The Neo4j driver takes Python datetimes, which support only these years.
    is_in_range = timestamps.dt.year().fill_null(1).is_between(1, 9999)
    table.reject_rows(~is_in_range, column, f"is out of range; {_FORMAT_HINT}")
    return timestamps


def _convert_local_to_utc(table: SourceTable, column: str, local_times: pl.Series) -> pl.Series:
    time_zone = table.options.zone
    earliest = local_times.dt.replace_time_zone(time_zone, ambiguous="earliest", non_existent="null")
    table.reject_rows(
        earliest.is_null() & local_times.is_not_null(),
        column,
        f"does not exist in {time_zone} because of a clock change; add its UTC offset",
    )
    latest = local_times.dt.replace_time_zone(time_zone, ambiguous="latest", non_existent="null")
    if (earliest != latest).any():
        table.add_note(f"some times fall in an hour that {time_zone} repeats; the first occurrence was used")
    return earliest.dt.convert_time_zone("UTC")


def _parse_numeric(table: SourceTable, column: str, cells: pl.Series, allow_years: bool) -> pl.Series:
    """Parse numbers as compact dates (YYYYMMDD[hhmm[ss]]), spreadsheet serial numbers or Unix times."""
    cells = cells.str.replace(",", ".", literal=True)
    numbers = cells.cast(pl.Float64, strict=False)
    if allow_years:
        cells = cells.str.replace(r"^(\d{4})(\.0)?$", "${1}0101")
    century_pattern = "[12][0-9]" if allow_years else "(19|20)"
    is_compact = cells.str.contains(rf"^{century_pattern}\d{{6}}(\d{{4}}|\d{{6}})?$")
    is_serial = numbers.is_between(*_SERIAL_RANGE)
    compact_count, non_compact_count, serial_count, non_serial_count = table.count_source_rows(
        column, "numeric timestamps", is_compact, ~is_compact, is_serial, ~is_serial
    )
    if compact_count > DOMINANCE_RATIO * non_compact_count:
        padded_cells = cells.set(~is_compact, None).str.pad_end(14, "0")
        local_times = padded_cells.str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False)
        return _convert_local_to_utc(table, column, local_times)
    if serial_count > DOMINANCE_RATIO * non_serial_count:
        table.add_note(f"read {column!r} as spreadsheet serial dates")
        days = numbers.set(~is_serial, None) - _UNIX_EPOCH_SERIAL
        seconds = (days * _SECONDS_PER_DAY).round().cast(pl.Int64)
        return _convert_local_to_utc(table, column, (seconds * 10**6).cast(pl.Datetime("us")))
    if (numbers.abs() < 1e8).any():
        table.add_note(f"read {column!r} as seconds since 1970, which puts some times before 1974")
    return _parse_unix_times(cells, numbers)


def _parse_unix_times(cells: pl.Series, numbers: pl.Series) -> pl.Series:
    """Parse each value as seconds, milliseconds, microseconds or nanoseconds, according to its magnitude."""
    magnitude = pl.lit(numbers).abs()
    microseconds_per_unit = (
        pl.when(magnitude < 1e11).then(1e6).when(magnitude < 1e14).then(1e3).otherwise(1.0)
    )
    scaled = (pl.lit(numbers) * microseconds_per_unit).round().cast(pl.Int64, strict=False)
    # Nanoseconds exceed the precision of a float, so they are parsed from the text.
    nanoseconds = pl.lit(cells).cast(pl.Int64, strict=False)
    microseconds = pl.when(magnitude < 1e17).then(scaled).otherwise(nanoseconds // 1000)
    return pl.select(microseconds.cast(TIMESTAMP_DTYPE)).to_series()


def _parse_formatted(table: SourceTable, column: str, cells: pl.Series) -> pl.Series:
    """Parse dates with an optional time of day and UTC offset."""
    components = cells.str.extract_groups(_TIMESTAMP_PATTERN).struct.unnest()
    dates = _parse_dates(table, column, components["date"] + components["trailing_year"].fill_null(""))
    hour, minute, second, offset_hours, offset_minutes = (
        pl.col(name).cast(pl.Int64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second", "offset_hours", "offset_minutes")
    )
    microsecond = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False).fill_null(0)
    meridiem = pl.col("meridiem").str.to_lowercase()
    max_hour = pl.when(meridiem.is_null()).then(23).otherwise(12)
    is_valid = (hour <= max_hour) & (minute < 60) & (second <= 60)
    hour_of_day = pl.when(meridiem.is_null()).then(hour).otherwise(hour % 12 + 12 * (meridiem == "p"))
    time_of_day = pl.duration(hours=hour_of_day, minutes=minute, seconds=second, microseconds=microsecond)
    offset_sign = pl.when(pl.col("offset_sign") == "-").then(-1).otherwise(1)
    local_times, offsets, has_offset = components.select(
        local_time=pl.when(is_valid).then(pl.lit(dates).cast(pl.Datetime("us")) + time_of_day),
        offset=pl.duration(minutes=offset_sign * (offset_hours * 60 + offset_minutes)),
        has_offset=pl.col("utc").is_not_null() | pl.col("offset_sign").is_not_null(),
    )
    from_time_zone = _convert_local_to_utc(table, column, local_times.set(has_offset, None))
    from_offset = (local_times - offsets).dt.replace_time_zone("UTC")
    return from_offset.zip_with(has_offset, from_time_zone)


def _parse_dates(table: SourceTable, column: str, cells: pl.Series) -> pl.Series:
    # A log has few distinct dates, so each is parsed once per date order.
    unique_texts = cells.drop_nulls().unique().to_list()
    unambiguous_dates = {text: _parse_date(text, _UNAMBIGUOUS_DATE_FORMATS) for text in unique_texts}
    requested_order = table.options.date_order
    date_orders = [_DATE_ORDERS[requested_order]] if requested_order else _DATE_ORDERS.values()
    candidates = []
    for formats, separators in date_orders:
        unique_dates = []
        for text, parsed_date in unambiguous_dates.items():
            if parsed_date is None and (requested_order or set(separators) & set(text)):
                parsed_date = _parse_date(text, formats)
            unique_dates.append(parsed_date)
        dates = cells.replace_strict(unique_texts, pl.Series(unique_dates, dtype=pl.Date), default=None)
        candidates.append(dates.cast(pl.Date))
    is_unparsed = pl.select(pl.coalesce(candidates).is_null()).to_series()
    table.reject_rows(is_unparsed & cells.is_not_null(), column, _INVALID_TIMESTAMP)
    dates, is_ambiguous = select_best_parse(table, column, "date order", candidates)
    table.reject_column(
        is_ambiguous,
        column,
        "is ambiguous in the order of day and month; set the order with --date-order dmy, mdy or ymd",
    )
    return dates


@lru_cache(maxsize=2**16)
def _parse_date(text: str, formats: tuple[str, ...]) -> date | None:
    tokens = re.findall(r"[^\s,./-]+", _DATE_NOISE_PATTERN.sub("", text.lower()))
    for date_format in formats:
        with suppress(ValueError):
            return datetime.strptime(" ".join(tokens), date_format).replace(tzinfo=UTC).date()
    return None
