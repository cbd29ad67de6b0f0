"""Parses and merges knowledge-graph tables: entities, relations, triples and mentions."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import polars as pl

from edgewise.readers.parsing import values
from edgewise.readers.parsing.columns import ColumnSchema
from edgewise.readers.source_table import SourceTable
from edgewise.readers.tables import VECTOR_DTYPE


def parse_table(table: SourceTable, schema: ColumnSchema) -> pl.DataFrame:
    """Parse the valid rows of `table`.

    Returns:
        One column per field of `schema`, null if the source lacks it. A field that ends in `name` is text,
        `surfaces` is a list of surface forms, and any other field is an id.
    """
    field_columns = schema.resolve_columns(table)
    table.note_ignored_columns(field_columns.values())
    frame, _ = table.convert_valid_rows(partial(_parse_fields, schema=schema, field_columns=field_columns))
    return frame


def select_names(frame: pl.DataFrame, id_column: str, name_column: str = "name") -> pl.DataFrame:
    """Return the columns `id` and `name` for the rows of `frame` that have a name."""
    return frame.select(id=id_column, name=name_column).drop_nulls()


def merge_entities(frames: Iterable[pl.DataFrame]) -> pl.DataFrame | None:
    """Return each entity `id` with its last non-null `name` and `vector`, or None if there are no rows."""
    return _merge_by_id(frames, {"name": pl.String(), "vector": VECTOR_DTYPE})


def merge_relations(frames: Iterable[pl.DataFrame]) -> pl.DataFrame | None:
    """Return each relation `id` with its last non-null `name`, or None if there are no rows."""
    return _merge_by_id(frames, {"name": pl.String()})


def merge_mentions(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Return one row per pair of `item` and `entity`, with the union of its `surfaces`."""
    mentions = pl.concat(frame.select("item", "entity", "surfaces") for frame in frames)
    unique_surface_forms = mentions.explode("surfaces").unique(maintain_order=True)
    return unique_surface_forms.group_by("item", "entity", maintain_order=True).agg(
        pl.col("surfaces").drop_nulls()
    )


def _parse_fields(table: SourceTable, schema: ColumnSchema, field_columns: Mapping[str, str]) -> pl.DataFrame:
    columns = {}
    for field, column in field_columns.items():
        if field.endswith("name"):
            columns[field] = values.parse_texts(table, column).str.replace_all(r"\s+", " ").replace("", None)
        elif field == "surfaces":
            columns[field] = values.parse_text_lists(table, column)
        else:
            columns[field] = values.parse_ids(table, column)
    null_columns = {
        field: pl.lit(None, pl.List(pl.String) if field == "surfaces" else pl.String)
        for field in schema.fields
        if field not in field_columns
    }
    return pl.DataFrame(columns).with_columns(**null_columns).select(schema.fields)


def _merge_by_id(frames: Iterable[pl.DataFrame], dtypes: Mapping[str, pl.DataType]) -> pl.DataFrame | None:
    empty_frame = pl.DataFrame(schema={"id": pl.String(), **dtypes})
    rows = pl.concat([empty_frame, *frames], how="diagonal")
    merged = rows.select("id").unique(maintain_order=True)
    for column in dtypes:
        last_values = rows.select("id", column).drop_nulls().unique("id", keep="last")
        merged = merged.join(last_values, on="id", how="left", maintain_order="left")
    return merged if merged.height else None
