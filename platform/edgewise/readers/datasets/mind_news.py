"""Reads MIND's news.tsv: articles, and the JSON lists of entities in their titles and abstracts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from edgewise.readers.datasets import items, knowledge
from edgewise.readers.formats import headerless
from edgewise.readers.options import Options
from edgewise.readers.parsing import values
from edgewise.readers.parsing.columns import ColumnSchema
from edgewise.readers.source_table import SourceTable
from edgewise.readers.tables import ParsedTables
from edgewise.schemas.limits import MAX_ID_BYTES

SCHEMA = ColumnSchema(
    {
        "id": "id newsid nid itemid articleid",
        "category": "category vertical vert",
        "subcategory": "subcategory subvertical subvert",
        "title": "title",
        "abstract": "abstract text",
        "url": "url",
        "title_entities": "titleentities",
        "abstract_entities": "abstractentities",
    },
    required_fields=("id", "title"),
)
_ATTRIBUTE_FIELDS = ("subcategory", "url")
_ENTITY_FIELDS = ("title_entities", "abstract_entities")
_ENTITY_LIST_DTYPE = pl.List(
    pl.Struct({"WikidataId": pl.String, "Label": pl.String, "SurfaceForms": pl.List(pl.String)})
)
_FORMAT_HINT = 'write it like [{"WikidataId": "Q90", "Label": "Paris", "SurfaceForms": ["Paris"]}], or []'


def read_news(paths: Sequence[Path], options: Options) -> ParsedTables:
    """Read the articles of all files, with their mentions and the names of the mentioned entities."""
    parsed_sources = []
    mention_frames = []
    for path in paths:
        table = headerless.read_table(path, SCHEMA, options)
        (articles, file_mentions), _ = table.convert_valid_rows(_parse_news)
        parsed_sources.append(articles)
        mention_frames += file_mentions
    return replace(
        items.merge_items(parsed_sources),
        entities=knowledge.merge_entities(
            knowledge.select_names(frame, "entity") for frame in mention_frames
        ),
        mentions=knowledge.merge_mentions(mention_frames) if any(map(len, mention_frames)) else None,
    )


def _parse_news(table: SourceTable) -> tuple[items.ParsedItems, list[pl.DataFrame]]:
    """Return the articles, and one frame of mentions per entity column."""
    field_columns = SCHEMA.resolve_columns(table)
    table.note_ignored_columns(field_columns.values())
    articles = _parse_articles(table, field_columns)
    mention_frames = [
        _parse_mentions(table, field_columns[field], articles.items["id"])
        for field in _ENTITY_FIELDS
        if field in field_columns
    ]
    return articles, mention_frames


def _parse_articles(table: SourceTable, field_columns: Mapping[str, str]) -> items.ParsedItems:
    columns = {"id": values.parse_ids(table, field_columns["id"])}
    for field in ("title", "abstract", "category", *_ATTRIBUTE_FIELDS):
        if field in field_columns:
            columns[field] = values.parse_texts(table, field_columns[field])
    articles = pl.DataFrame(columns)
    # In a file without a header, a caption line from a spreadsheet would otherwise be read as an article.
    has_only_id = articles.select(pl.all_horizontal(pl.exclude("id").is_null())).to_series()
    table.reject_rows(
        has_only_id, field_columns["id"], "has no title or other field; add one or remove the line"
    )
    if "category" in field_columns:
        category = pl.col("category")
        articles = articles.with_columns(pl.when(category.is_not_null()).then(pl.concat_list(category)))
    articles = articles.rename({"abstract": "text", "category": "categories"}, strict=False)
    empty_attributes = [name for name in _ATTRIBUTE_FIELDS if name in articles and not articles[name].count()]
    return items.ParsedItems(table, articles.drop(empty_attributes), typed_attributes=set(_ATTRIBUTE_FIELDS))


def _parse_mentions(table: SourceTable, column: str, item_ids: pl.Series) -> pl.DataFrame:
    cells = values.normalize_missing(table.cells[column])
    entity_lists = _decode_entity_lists(cells)
    if entity_lists is None:
        table.reject_row(
            _find_first_invalid_cell(cells), column, f"is not a JSON list of entities; {_FORMAT_HINT}"
        )
    mentions = pl.DataFrame({"item": item_ids, "entities": entity_lists}).with_row_index("row")
    mentions = mentions.filter(pl.col("entities").list.len() > 0).explode("entities").unnest("entities")
    has_valid_id = pl.col("WikidataId").str.len_bytes().fill_null(0).is_between(1, MAX_ID_BYTES)
    invalid_mentions = mentions.filter(~has_valid_id)
    if invalid_mentions.height:
        table.reject_row(
            invalid_mentions["row"][0],
            column,
            f"contains an entity without a valid WikidataId; {_FORMAT_HINT}",
        )
    return mentions.select(
        "item",
        entity="WikidataId",
        name=pl.col("Label").str.normalize("NFC").replace("", None),
        surfaces=pl.col("SurfaceForms").list.eval(pl.element().str.normalize("NFC").replace("", None)),
    )


def _decode_entity_lists(cells: pl.Series) -> pl.Series | None:
    """Return the decoded cells, or None if any cell is not exactly one JSON list of entities."""
    try:
        entity_lists = cells.str.json_decode(_ENTITY_LIST_DTYPE)
    except pl.exceptions.PolarsError:
        return None
    is_complete = len(entity_lists) == len(cells) and entity_lists.count() == cells.count()
    return entity_lists if is_complete else None


def _find_first_invalid_cell(cells: pl.Series) -> int:
    """Find the index by bisection, because Polars does not report which cell it failed to decode."""
    if len(cells) == 1:
        return 0
    middle = len(cells) // 2
    if _decode_entity_lists(cells[:middle]) is None:
        return _find_first_invalid_cell(cells[:middle])
    return middle + _find_first_invalid_cell(cells[middle:])
