"""Reads MIND's behaviors.tsv: impressions with the shown and clicked articles and the user's click history."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from edgewise.readers.formats import headerless
from edgewise.readers.options import Options
from edgewise.readers.parsing import values
from edgewise.readers.parsing.columns import ColumnSchema
from edgewise.readers.parsing.timestamps import parse_timestamps
from edgewise.readers.source_table import SourceTable, collect_notes
from edgewise.readers.tables import ParsedTables
from edgewise.schemas.limits import MAX_ID_BYTES

SCHEMA = ColumnSchema(
    {
        "id": "id impressionid",
        "user": "user userid uid",
        "time": "time timestamp at",
        "history": "history clickhistory userclickhistory clickednews clicks",
        "impressions": "impressions impression impressionnews impressionlog",
    },
    required_fields=("user", "time", "impressions"),
)
_MIND_TIMESTAMP_FORMAT = "%m/%d/%Y %I:%M:%S %p"


def read_behaviors(paths: Sequence[Path], options: Options) -> ParsedTables:
    """Read the distinct impressions of all files, sorted by time."""
    tables = [headerless.read_table(path, SCHEMA, options) for path in paths]
    rows = pl.concat(table.convert_valid_rows(_parse_impressions)[0] for table in tables)
    notes = collect_notes(tables)
    impressions = rows.unique("id", maintain_order=True).sort("at", maintain_order=True)
    if duplicate_count := rows.height - impressions.height:
        notes += (f"Skipped {duplicate_count} line(s) with a duplicate impression.",)
    history = pl.col("history")
    has_history_changed = history.ne_missing(history.shift().over("user"))
    impressions = impressions.with_columns(pl.when(has_history_changed).then(history))
    impressions = impressions.with_columns(history.str.extract_all(r"\S+"))
    return ParsedTables(
        impressions=impressions.select("id", "user", "at", "shown", "clicked", "history"), notes=notes
    )


def _parse_impressions(table: SourceTable) -> pl.DataFrame:
    field_columns = SCHEMA.resolve_columns(table)
    table.note_ignored_columns(field_columns.values())
    impressions_column = field_columns["impressions"]
    labeled_ids = _parse_space_separated_ids(table, impressions_column)
    table.reject_rows(
        labeled_ids == "",
        impressions_column,
        "is empty; list the articles that were shown, or remove the line",
    )
    user_ids = values.parse_ids(table, field_columns["user"])
    timestamps = _parse_impression_times(table, field_columns["time"])
    history_column = field_columns.get("history")
    histories = _parse_space_separated_ids(table, history_column) if history_column else pl.lit("")
    shown_ids, clicked_ids = _parse_click_labels(table, impressions_column, labeled_ids)
    rows = pl.DataFrame({"user": user_ids, "at": timestamps}).with_columns(
        source_id=table.cells[field_columns["id"]] if "id" in field_columns else table.positions,
        history=histories,
        labeled_ids=labeled_ids,
        shown=shown_ids,
        clicked=clicked_ids,
    )
    impression_ids = _compute_impression_ids(rows, table.options.zone)
    return rows.select("user", "at", "shown", "clicked", "history", id=impression_ids)


def _parse_space_separated_ids(table: SourceTable, column: str) -> pl.Series:
    """Return each cell as a string of ids that are separated by single spaces."""
    cells = values.normalize_missing(table.cells[column]).fill_null("")
    table.reject_rows(
        cells.str.contains(r"[,;|]|^\["), column, "is not a list of ids; separate them with spaces"
    )
    if cells.str.contains(r"  |[^\S ]").any():
        cells = cells.str.replace_all(r"\s+", " ")
    # For speed, only the cells that are long enough to contain an oversized id are split.
    long_cells = cells.set(cells.str.len_bytes() <= MAX_ID_BYTES, None)
    values.check_id_lengths(table, column, long_cells.str.split(" "))
    return cells


def _parse_click_labels(
    table: SourceTable, column: str, labeled_ids: pl.Series
) -> tuple[pl.Series, pl.Series]:
    """Return the lists of shown ids and of distinct clicked ids for strings such as `N1-1 N2-0`."""
    is_labeled = labeled_ids.str.contains(r"^\S+-[01]( \S+-[01])*$")
    table.reject_rows(
        ~is_labeled & labeled_ids.str.contains(r"-\d?( |$)"),
        column,
        "has an invalid or missing label; end every id with -1 if it was clicked and -0 if not",
    )
    unlabeled_indices = (~is_labeled).arg_true()
    if len(unlabeled_indices):
        table.add_note(
            f"{len(unlabeled_indices)} impression(s) have no labels, "
            f"the first at {table.format_position(unlabeled_indices[0])}; they count as shown with no clicks"
        )
    space_terminated = labeled_ids + " "
    clicked_ids = space_terminated.str.extract_all(r"\S+-1 ").list.eval(pl.element().str.head(-len("-1 ")))
    shown_ids = (
        space_terminated.str.replace_many({"-0 ": " ", "-1 ": " "}).str.strip_suffix(" ").str.split(" ")
    )
    return shown_ids, clicked_ids.list.unique(maintain_order=True)


def _parse_impression_times(table: SourceTable, column: str) -> pl.Series:
    """Parse MIND's month-first format. For any other format, the date order is inferred as in other files."""
    cells = table.cells[column]
    local_times = cells.str.to_datetime(_MIND_TIMESTAMP_FORMAT, time_unit="us", strict=False)
    if local_times.count() == cells.count() and cells.str.contains(r"/\d{4} ").all():
        timestamps = parse_timestamps(replace(table, cells=local_times.to_frame()), column)
    else:
        timestamps = parse_timestamps(table, column)
    table.reject_rows(timestamps.is_null(), column, "is missing; add a timestamp or remove the line")
    return timestamps


def _compute_impression_ids(rows: pl.DataFrame, time_zone: str) -> pl.Series:
    """Return a digest of the user, local time and labeled ids of each impression.

    MIND's impression id is a line number, so it is used only to distinguish identical impressions in one file,
    which get the suffixes `-2`, `-3`, etc.
    """
    local_time = pl.col("at").dt.convert_time_zone(time_zone).dt.replace_time_zone(None).dt.epoch("us")
    contents = rows.select(pl.concat_str("user", local_time, "labeled_ids", separator="\t")).to_series()
    digests = [hashlib.sha256(content).hexdigest()[:24] for content in contents.cast(pl.Binary).to_list()]
    frame = rows.select("source_id", digest=pl.Series(digests, dtype=pl.String))
    occurrence = pl.col("source_id").rank("dense").over("digest")
    impression_id = pl.when(occurrence > 1).then(pl.format("{}-{}", "digest", occurrence)).otherwise("digest")
    return frame.select(impression_id).to_series()
