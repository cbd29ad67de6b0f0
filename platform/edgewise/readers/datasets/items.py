"""Reads item tables: parses the fields and attributes, and merges the rows of all sources by item id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from edgewise.errors import InvalidInput
from edgewise.readers.datasets import product_exports
from edgewise.readers.formats import dispatch
from edgewise.readers.formats.query_rows import DataSource
from edgewise.readers.messages import format_value
from edgewise.readers.options import Options
from edgewise.readers.parsing import values
from edgewise.readers.parsing.attributes import infer_attribute_type, parse_attributes
from edgewise.readers.parsing.columns import ITEM_ID_SYNONYMS, ColumnSchema, normalize_name
from edgewise.readers.parsing.prices import split_prices
from edgewise.readers.parsing.timestamps import parse_timestamps
from edgewise.readers.source_table import SourceTable, collect_notes
from edgewise.readers.tables import ParsedTables
from edgewise.schemas.limits import ITEM_FIELDS, MAX_ATTRIBUTES

SCHEMA = ColumnSchema(
    {
        "id": f"id {ITEM_ID_SYNONYMS}",
        "title": "title name productname itemname movietitle producttitle headline",
        "text": "text abstract description productdescription summary body content overview",
        "categories": "categories category genres genre",
        "authors": "authors author",
        "aliases": "aliases alias",
        "published_at": "publishedat published publicationdate publishdate publisheddate datepublished",
        "expires_at": "expiresat expires expirydate expirationdate",
        "hidden": "hidden",
    },
    required_fields=("id",),
)
#: Synonyms of timestamp fields that also name flags.
_FLAG_NAMES = ("published", "expires")
_MAX_LISTED_POSITION_COUNT = 10


@dataclass(frozen=True, eq=False)
class ParsedItems:
    """The items of one source, before they are merged with those of other sources.

    Attributes:
        table: The source, which has the row positions and the notes.
        items: The fields and attributes, with one row per row of `table`.
        typed_attributes: The attributes whose type is final. The others are strings until `merge_items` infers
            one type for all sources.
    """

    table: SourceTable
    items: pl.DataFrame
    typed_attributes: set[str]


def read_dataset(sources: Sequence[DataSource], options: Options) -> ParsedTables:
    """Read the items of all sources."""
    return merge_items(
        [parse_table(dispatch.read_table(source, SCHEMA, options), SCHEMA) for source in sources]
    )


def parse_table(table: SourceTable, schema: ColumnSchema) -> ParsedItems:
    """Resolve the columns of `table` and parse its valid rows."""
    layout = product_exports.detect_layout(table)
    field_columns = exclude_flag_columns(table, layout.extend_schema(schema)).resolve_columns(table)

    def parse_rows(rows: SourceTable) -> ParsedItems:
        layout.clear_variant_attributes(rows, field_columns)
        layout.convert_cells(rows)
        return parse_items(rows, field_columns)

    parsed_items, _ = table.convert_valid_rows(parse_rows)
    return parsed_items


def exclude_flag_columns(table: SourceTable, schema: ColumnSchema) -> ColumnSchema:
    """Convert columns such as `Published` to Booleans if they contain flags instead of timestamps.

    Returns:
        `schema` without the names of these columns as synonyms, so that they become attributes.
    """
    for cells in table.cells:
        name = normalize_name(cells.name)
        if name in _FLAG_NAMES and (flags := values.try_parse_flags(cells)) is not None:
            table.cells = table.cells.with_columns(flags.alias(cells.name))
            schema = schema.remove_synonym(name)
    return schema


def parse_items(table: SourceTable, field_columns: Mapping[str, str]) -> ParsedItems:
    """Parse the item fields in `field_columns`, and each column that is not in it as an attribute."""
    fields = {
        field: _parse_field(table, field, field_columns[field])
        for field in ITEM_FIELDS
        if field in field_columns
    }
    attribute_columns = [column for column in table.cells.columns if column not in field_columns.values()]
    attribute_columns += split_prices(table, attribute_columns)
    attributes, typed_attributes = parse_attributes(table, attribute_columns)
    return ParsedItems(table, pl.DataFrame(fields | attributes), typed_attributes)


def merge_items(sources: Sequence[ParsedItems]) -> ParsedTables:
    """Concatenate the items of all sources, with one type per attribute and one row per item id.

    Raises:
        InvalidInput: There are more than `MAX_ATTRIBUTES` attributes.
    """
    frames = [source.items for source in sources]
    column_names = dict.fromkeys(name for frame in frames for name in frame.columns)
    attribute_names = [name for name in column_names if name not in ITEM_FIELDS]
    if len(attribute_names) > MAX_ATTRIBUTES:
        raise InvalidInput(
            f"{sources[-1].table.path}: {len(attribute_names)} attributes exceed the limit of {MAX_ATTRIBUTES}; "
            "remove some columns."
        )
    for name in attribute_names:
        source_indices = [index for index, frame in enumerate(frames) if name in frame]
        columns = _unify_attribute_type([sources[index] for index in source_indices], name)
        for index, column in zip(source_indices, columns, strict=True):
            frames[index] = frames[index].with_columns(column.alias(name))
    items = pl.concat(frames, how="diagonal")
    notes = collect_notes(source.table for source in sources)
    if duplicate_count := items.height - items["id"].n_unique():
        example_id = format_value(items["id"].filter(items["id"].is_duplicated())[0])
        notes += (
            f"Merged {duplicate_count} row(s) with a duplicate id, such as {example_id}; "
            "later values replace earlier ones.",
        )
        items = _merge_duplicate_ids(items)
    return ParsedTables(items=items, notes=notes)


def _parse_field(table: SourceTable, field: str, column: str) -> pl.Series:
    match field:
        case "id":
            return _parse_item_ids(table, column)
        case "aliases":
            return values.parse_id_lists(table, column)
        case "categories" | "authors":
            if field == "categories":
                _split_token_sequences(table, column)
            values.flatten_names(table, column)
            return values.parse_text_lists(table, column)
        case "published_at" | "expires_at":
            return parse_timestamps(table, column, allow_future=field == "expires_at", allow_years=True)
        case "hidden":
            return values.parse_booleans(table, column)
        case _:
            values.join_paragraphs(table, column)
            return values.parse_texts(table, column)


def _split_token_sequences(table: SourceTable, column: str) -> None:
    """Split a RecBole `token_seq` column in place: at commas if it contains any, and otherwise at spaces."""
    cells = table.cells[column]
    if column.endswith(":token_seq") and cells.dtype == pl.String:
        separator = "," if cells.str.contains(",", literal=True).any() else " "
        tokens = cells.str.split(separator).list.eval(pl.element().str.strip_chars(" '\""))
        table.cells = table.cells.with_columns(tokens)


def _parse_item_ids(table: SourceTable, column: str) -> pl.Series:
    item_ids = values.parse_ids(table, column, required=False)
    positions = table.positions.filter(item_ids.is_null())
    problem = "is empty; fill it in or remove the row"
    if len(positions) > 1 and table.options.rejects is None:
        listed_positions = ", ".join(map(str, positions.head(_MAX_LISTED_POSITION_COUNT)))
        ellipsis = ", ..." if len(positions) > _MAX_LISTED_POSITION_COUNT else ""
        problem = (
            f"is empty; {len(positions):,} rows have no id ({table.position_unit}s {listed_positions}{ellipsis}); "
            "fill them in, select another column with --map id=COLUMN, or use --skip-bad-rows"
        )
    table.reject_rows(item_ids.is_null(), column, problem)
    return item_ids


def _unify_attribute_type(sources: Sequence[ParsedItems], name: str) -> list[pl.Series]:
    """Return the attribute's column in each source, all of one type. Incompatible types become strings."""
    tables = [replace(source.table, cells=source.items) for source in sources]
    columns = [
        source.items[name] if name in source.typed_attributes else infer_attribute_type(table, name)
        for source, table in zip(sources, tables, strict=True)
    ]
    dtypes = {column.dtype for column in columns}
    if len(dtypes) == 1:
        return columns
    if dtypes == {pl.Int64(), pl.Float64()}:
        return [column.cast(pl.Float64) for column in columns]
    if any(dtype.is_nested() for dtype in dtypes):
        return [values.parse_text_lists(table, name) for table in tables]
    return [source.items[name].cast(pl.String) for source in sources]


def _merge_duplicate_ids(items: pl.DataFrame) -> pl.DataFrame:
    """Keep the last non-null value of each column, and the union of the aliases."""
    aggregations = [
        pl.col(name).drop_nulls().last() for name in items.columns if name not in ("id", "aliases")
    ]
    if "aliases" in items:
        all_aliases = pl.col("aliases").explode().drop_nulls().unique(maintain_order=True).implode()
        aggregations.append(pl.when(pl.col("aliases").count() > 0).then(all_aliases).alias("aliases"))
    return items.group_by("id", maintain_order=True).agg(aggregations).select(items.columns)
