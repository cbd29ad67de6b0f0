"""Reads event logs of any size, preserving the row order and identical rows."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from edgewise.readers.chunked_table import ChunkedTable
from edgewise.readers.datasets import duplicate_events
from edgewise.readers.formats import dispatch
from edgewise.readers.formats.query_rows import DataSource
from edgewise.readers.messages import format_names
from edgewise.readers.options import Options
from edgewise.readers.parsing import values
from edgewise.readers.parsing.columns import ITEM_ID_SYNONYMS, ColumnSchema, build_id_synonyms, normalize_name
from edgewise.readers.parsing.numbers import parse_numbers
from edgewise.readers.parsing.timestamps import parse_timestamps
from edgewise.readers.source_table import SourceTable, collect_notes
from edgewise.readers.spool import FrameSpool
from edgewise.readers.tables import TIMESTAMP_DTYPE, ParsedTables
from edgewise.schemas.limits import DEFAULT_EVENT_TYPE

SCHEMA = ColumnSchema(
    {
        "id": "id eventid interactionid",
        "user": f"user userid {build_id_synonyms('customer visitor member reader client reviewer')} uid username",
        "item": f"{ITEM_ID_SYNONYMS} iid product movie article paper book track song video doi",
        "type": "type eventtype event eventname interactiontype interaction action behavior behaviour "
        "feedbacktype actiontype activitytype behaviortype behaviourtype",
        "weight": "weight rating ratings userrating starrating ratingvalue bookrating score stars star "
        "numstars overall overallrating eventvalue value playcount plays count quantity",
        "at": "at timestamp datetime eventtime eventtimestamp occurredat createdat ratedat ts unixtime "
        "date eventdate orderdate purchasedate invoicedate unixreviewtime time",
    },
    required_fields=("user", "item"),
)
_OPTIONAL_FIELD_DTYPES = {
    "id": pl.String(),
    "type": pl.String(),
    "weight": pl.Float64(),
    "at": TIMESTAMP_DTYPE,
}
_RATING_NAME_PATTERN = re.compile(
    r"(user|star|book|movie|item|product|review|my|num)?(ratings?|stars?)(value)?"
)
#: Lowercase values that exports write for a visitor who has no user id. `NA` and `0` are valid ids.
_GUEST_MARKERS = (
    "null", "(null)", "\\n", "none", "(none)", "nan", "<na>", "n/a", "#n/a", "-", "undefined", "(not set)",
    "unknown", "guest", "anonymous",
)  # fmt: skip
#: The statistic that counts the rows in which a date was combined with a separate time of day.
_COMBINED_TIMES_STATISTIC = "combined times"
#: The approximate limit on the number of event types that are compared for inconsistent spelling.
_MAX_COMPARED_TYPE_COUNT = 1000
_CHUNKS_PER_PARTITION = 8


def read_dataset(sources: Sequence[DataSource], options: Options) -> ParsedTables:
    """Read the events of all sources, chunk by chunk."""
    tables = [ChunkedTable(dispatch.read_chunks(source, SCHEMA, options), SCHEMA) for source in sources]
    return merge_event_tables(tables, options)


def merge_event_tables(tables: Sequence[ChunkedTable], options: Options) -> ParsedTables:
    """Parse and concatenate the events of `tables`, and add the columns `repeat` and `replay`."""
    chunks = FrameSpool(chunk for table in tables for chunk in _parse_event_chunks(table))
    file_indices = [file_index for file_index, table in enumerate(tables) for _ in range(table.chunk_count)]
    repeats = duplicate_events.find_repeats(
        chunks, file_indices, _CHUNKS_PER_PARTITION * options.chunk_row_count
    )
    events = FrameSpool()
    for chunk_index, chunk in enumerate(chunks):
        if chunk_index in repeats:
            chunk = chunk.join(repeats[chunk_index], on="row", how="left", maintain_order="left")
        else:
            chunk = chunk.with_columns(repeat=pl.lit(None, pl.Int64), replay=False)
        events.append(chunk.select(*SCHEMA.fields, "repeat", pl.col("replay").fill_null(False)))
    return ParsedTables(events=events, notes=collect_notes(table.header for table in tables))


def _parse_event_chunks(table: ChunkedTable) -> Iterator[pl.DataFrame]:
    field_columns = table.field_columns
    used_columns = list(field_columns.values())
    time_column = None
    if "at" in field_columns:
        other_columns = (column for column in table.header.cells.columns if column not in used_columns)
        time_column = next((column for column in other_columns if normalize_name(column) == "time"), None)
    is_rating_log = "type" not in field_columns and _has_ratings(table.header, field_columns.get("weight"))

    guest_counts: Counter[str] = Counter()
    event_types: dict[str, None] = {}
    parse_chunk = partial(
        _parse_events, field_columns=field_columns, time_column=time_column, is_rating_log=is_rating_log
    )
    for events in table.convert_chunks(parse_chunk):
        if len(event_types) < _MAX_COMPARED_TYPE_COUNT:
            chunk_types = events["type"].drop_nulls().unique(maintain_order=True)
            event_types |= dict.fromkeys(chunk_types.head(_MAX_COMPARED_TYPE_COUNT))
        is_guest = events["user"].str.to_lowercase().is_in(_GUEST_MARKERS)
        guest_counts.update(events["user"].filter(is_guest))
        yield events.filter(~is_guest)

    if guest_counts:
        table.header.add_note(
            f"skipped {guest_counts.total():,} guest row(s), whose user is {format_names(guest_counts)}; "
            "to load them, select a session or visitor column with --map user=COLUMN"
        )

    if time_column and any(table.statistics.counts[time_column, _COMBINED_TIMES_STATISTIC]):
        used_columns.append(time_column)
    table.header.note_ignored_columns(used_columns)
    _note_inconsistent_types(table.header, event_types)


def _has_ratings(table: SourceTable, weight_column: str | None) -> bool:
    """Return whether the weight column, or the field name that `--map` gives it, denotes ratings."""
    if weight_column is None:
        return False
    names = [weight_column]
    for mapping in table.options.columns:
        if normalize_name(weight_column) in map(normalize_name, mapping):
            names += mapping
    return normalize_name(weight_column) == "overall" or any(map(_is_rating_column, names))


def _is_rating_column(column: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column)
    return any(_RATING_NAME_PATTERN.fullmatch(normalize_name(word)) for word in (column, *words))


def _parse_events(
    table: SourceTable, field_columns: Mapping[str, str], time_column: str | None, is_rating_log: bool
) -> pl.DataFrame:
    columns: dict[str, pl.Series] = {}
    for field, column in field_columns.items():
        match field:
            case "weight":
                columns[field] = _parse_weights(table, column)
            case "at":
                timestamp_table = _combine_date_and_time(table, column, time_column) if time_column else table
                columns[field] = parse_timestamps(timestamp_table, column)
            case "type":
                columns[field] = values.parse_ids(table, column, required=False).str.normalize("NFC")
            case _:
                columns[field] = values.parse_ids(table, column, required=field in SCHEMA.required_fields)
    null_columns = {
        field: pl.lit(None, dtype) for field, dtype in _OPTIONAL_FIELD_DTYPES.items() if field not in columns
    }
    events = pl.DataFrame(columns).with_columns(**null_columns).select(SCHEMA.fields)
    return _assign_rating_type(table, field_columns["weight"], events) if is_rating_log else events


def _parse_weights(table: SourceTable, column: str) -> pl.Series:
    """Parse a column of weights. A `value` column of only zeros is an unset default, as in Gorse's exports."""
    weights = parse_numbers(table, column)
    (nonzero_count,) = table.count_source_rows(column, "nonzero weights", weights != 0)
    if nonzero_count or not weights.count() or normalize_name(column) != "value":
        return weights
    table.add_note(f"ignored {column!r}, because all of its values are 0")
    return weights.clear(len(weights))


def _assign_rating_type(table: SourceTable, column: str, events: pl.DataFrame) -> pl.DataFrame:
    """Give the events the type `rating`, except those whose value means "not rated".

    Book and anime logs write 0 or -1 for an item that was consumed but not rated. These values are outside the
    scale if it has no other value below 0, extends to between 3 and 10, and they are over twice as frequent as
    its lowest step. On a scale that starts at 0, the counts of 0 and 1 are similar.
    """
    ratings = events["weight"]
    is_marker = ratings.is_in([0.0, -1.0]).fill_null(False)
    is_off_scale = ~is_marker & ~ratings.is_between(0, 10)
    marker_count, lowest_count, high_count, off_scale_count = table.count_source_rows(
        column, "unrated", is_marker, ratings.is_between(0, 1, "right"), ratings >= 3, is_off_scale
    )
    if off_scale_count or not high_count or marker_count <= 2 * lowest_count:
        return events.with_columns(type=pl.lit("rating"))
    table.add_note(
        f"{marker_count:,} value(s) of {column!r} are 0 or -1, outside the scale of the other ratings, so they "
        f"were read as unrated events of the type {DEFAULT_EVENT_TYPE}; to keep them as ratings, add a type column"
    )
    is_rated = pl.lit(~is_marker)
    return events.with_columns(
        type=pl.when(is_rated).then(pl.lit("rating")), weight=pl.when(is_rated).then("weight")
    )


def _combine_date_and_time(table: SourceTable, date_column: str, time_column: str) -> SourceTable:
    """Return a table whose only column is `date_column`, with the time of day appended to each date.

    Spreadsheets often have separate date and time columns, and the date alone would lose the event order.
    """
    original_dates = values.parse_strings(table, date_column)
    dates = original_dates.str.replace(r"[ T]00:00(:00(\.0+)?)?$", "")
    times = values.normalize_missing(values.parse_strings(table, time_column))
    times = times.str.replace(r"^\d{4}-\d\d-\d\d[ T]", "")
    is_date_only = ~dates.str.contains(r":|^\d{9}")
    has_time = times.str.contains(r"^\d\d?:")
    is_combined = is_date_only & has_time
    (combined_count,) = table.count_source_rows(time_column, _COMBINED_TIMES_STATISTIC, is_combined)
    if combined_count:
        table.reject_rows(is_date_only & ~has_time, time_column, "is not a time of day; write it like 14:30")
    timestamps = (dates + " " + times).zip_with(is_combined.fill_null(False), original_dates)
    return replace(table, cells=timestamps.alias(date_column).to_frame())


def _note_inconsistent_types(table: SourceTable, event_types: Collection[str]) -> None:
    """Add a note if event types differ only in case, whitespace or punctuation."""
    normalized_types = pl.Series([normalize_name(name) for name in event_types], dtype=pl.String)
    similar_types = pl.Series(list(event_types), dtype=pl.String).filter(normalized_types.is_duplicated())
    if len(similar_types):
        table.add_note(
            f"the types {format_names(similar_types)} are spelled differently, so they count as different types"
        )
