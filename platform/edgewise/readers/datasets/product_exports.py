"""Describes the product exports of shop systems, and converts their cells to the conventions of item tables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from edgewise.readers.parsing.columns import ColumnSchema, normalize_name
from edgewise.readers.parsing.html_text import convert_html_to_text
from edgewise.readers.source_table import SourceTable

_UNESCAPED_COMMA_PATTERN = re.compile(r"(?<!\\),")


@dataclass(frozen=True)
class ProductLayout:
    """The columns of one export format, by normalized name.

    Attributes:
        signatures: Sets of space-separated columns. A table that has all columns of one set has this layout.
        synonyms: Columns for item fields, which take priority over the general synonyms.
        html_columns: The columns that contain HTML.
        list_columns: The columns that contain comma-separated lists.
        has_escaped_newlines: Whether a line break in an HTML column is written as a backslash and `n`.
        has_variant_rows: Whether a product's row is followed by untitled rows for its other variants and images.
    """

    signatures: tuple[str, ...] = ()
    synonyms: Mapping[str, str] = field(default_factory=dict)
    html_columns: tuple[str, ...] = ()
    list_columns: tuple[str, ...] = ()
    has_escaped_newlines: bool = False
    has_variant_rows: bool = False

    def extend_schema(self, schema: ColumnSchema) -> ColumnSchema:
        """Return `schema` with the synonyms of this layout."""
        synonyms = {name: f"{self.synonyms.get(name, '')} {names}" for name, names in schema.synonyms.items()}
        return replace(schema, synonyms=synonyms)

    def convert_cells(self, table: SourceTable) -> None:
        """Replace HTML with text and comma-separated values with lists, in place."""
        for cells in table.cells.select(pl.col(pl.String)):
            name = normalize_name(cells.name)
            if name in self.html_columns:
                markups = (
                    cells.str.replace_all(r"\n", "\n", literal=True) if self.has_escaped_newlines else cells
                )
                texts = [convert_html_to_text(markup or "") or None for markup in markups]
                table.cells = table.cells.with_columns(pl.Series(cells.name, texts, pl.String))
            elif name in self.list_columns:
                lists = [_split_at_commas(cell) if cell else None for cell in cells]
                table.cells = table.cells.with_columns(pl.Series(cells.name, lists, pl.List(pl.String)))

    def clear_variant_attributes(self, table: SourceTable, field_columns: Mapping[str, str]) -> None:
        """Clear the attributes of variant and image rows, in place, so that merging keeps the product's row."""
        if not self.has_variant_rows or "title" not in field_columns:
            return
        item_ids = table.cells[field_columns["id"]]
        if item_ids.dtype == pl.Object:
            return
        is_variant_row = table.cells[field_columns["title"]].is_null() & ~item_ids.is_first_distinct()
        if is_variant_row.any():
            table.cells = table.cells.with_columns(
                pl.when(~is_variant_row).then(cells).alias(cells.name)
                for cells in table.cells
                if cells.name not in field_columns.values() and cells.dtype != pl.Object
            )
            table.add_note(
                f"ignored the attributes of {is_variant_row.sum()} variant or image row(s); "
                "each product has those of its first row"
            )


_SHOPIFY = ProductLayout(
    signatures=("handle bodyhtml", "handle variantsku", "handle variantprice", "urlhandle title"),
    synonyms={"id": "id handle urlhandle", "text": "bodyhtml", "categories": "productcategory"},
    html_columns=("bodyhtml", "description"),
    list_columns=("tags",),
    has_variant_rows=True,
)
_WOOCOMMERCE = ProductLayout(
    signatures=("name regularprice type", "name regularprice published", "name visibilityincatalog"),
    html_columns=("description", "shortdescription"),
    list_columns=("categories", "tags"),
    has_escaped_newlines=True,
)


def detect_layout(table: SourceTable) -> ProductLayout:
    """Return the layout that the columns of `table` match, or a layout that changes nothing."""
    names = set(map(normalize_name, table.cells.columns))
    for layout in (_SHOPIFY, _WOOCOMMERCE):
        if any(names.issuperset(signature.split()) for signature in layout.signatures):
            return layout
    return ProductLayout()


def _split_at_commas(cell: str) -> list[str]:
    return [element.replace(r"\,", ",").strip() for element in _UNESCAPED_COMMA_PATTERN.split(cell)]
