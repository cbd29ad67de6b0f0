"""Separates the amounts in price columns from their currencies, so that the amounts load as numbers."""

import re
from collections.abc import Iterable

import polars as pl

from edgewise.readers.messages import format_names, format_value
from edgewise.readers.parsing import values
from edgewise.readers.parsing.columns import normalize_name
from edgewise.readers.source_table import SourceTable

_PRICE_NAME_PATTERN = re.compile(
    r"(price|cost|msrp|preis|prix|precio|prezzo|preço)s?$|^price[^a-z]", re.IGNORECASE
)
#: Currencies that are recognized in any column. Other codes could be units or parts of a product code.
_CURRENCY_PATTERN = r"(?:[A-Z]{1,2}\$|\p{Sc}|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|INR)"
_CURRENCY_ABBREVIATIONS = "usd|eur|gbp|kr|rs|fr|ft|lei|zł|kč|\u0440\u0443\u0431|円|元|원"
#: Currencies that are recognized in a column that is named like a price.
_PRICE_CURRENCY_PATTERN = rf"(?:{_CURRENCY_PATTERN}|[A-Z]{{3}}|(?i:{_CURRENCY_ABBREVIATIONS})\.?)"
_AMOUNT_PATTERN = r"[+-]?\d(?:[\d.,'\u2019\s]*\d)?(?:[eE][+-]?\d+)?|\.\d+"
#: Currencies whose amounts are written with a decimal point, so that `$1,299` is not ambiguous.
_DECIMAL_POINT_CURRENCIES = (
    "$",
    "US$",
    "£",
    "¥",
    "￥",
    "₹",
    "₩",
    "円",
    "元",
    "원",
    "USD",
    "GBP",
    "JPY",
    "CNY",
)


def split_prices(table: SourceTable, columns: Iterable[str]) -> list[str]:
    """Reduce the cells of each price column among `columns` to their amounts, in place.

    The currencies move to a new column `NAME_currency`. In a column that is named like a price and consists
    mostly of amounts, any other value, such as "call us", moves to a new column `NAME_text`.

    Returns:
        The names of the new columns.
    """
    new_columns = []
    for column in columns:
        if table.cells[column].dtype == pl.String:
            new_columns += _split_price_column(table, column)
    return new_columns


def _split_price_column(table: SourceTable, column: str) -> list[str]:
    has_price_name = bool(_PRICE_NAME_PATTERN.search(column))
    currency_pattern = _PRICE_CURRENCY_PATTERN if has_price_name else _CURRENCY_PATTERN
    cells = values.normalize_missing(table.cells[column])
    components = cells.str.extract_groups(
        rf"^(?<sign>-)?(?<prefix>{currency_pattern})?\s*(?<amount>{_AMOUNT_PATTERN})(?:[.,]-)?"
        rf"\s*(?<suffix>{currency_pattern})?$"
    ).struct.unnest()
    amounts = components["sign"].fill_null("") + components["amount"]
    currencies = components["suffix"].fill_null(components["prefix"])
    other_values = cells.set(amounts.is_not_null() | (cells.str.to_lowercase() == "nan"), None)
    max_other_count = amounts.count() if has_price_name else 0
    if other_values.count() > max_other_count:
        return []

    candidates = {f"{column}_currency": currencies, f"{column}_text": other_values}
    new_cells = {name: series for name, series in candidates.items() if series.count()}
    if not new_cells:
        return []
    if other_values.count():
        row_index = other_values.is_not_null().arg_true()[0]
        table.add_note(
            f"{other_values.count()} value(s) of {format_value(column)}, such as {format_value(cells[row_index])} "
            f"at {table.format_position(row_index)}, are not amounts; they were moved to {column + '_text'!r}"
        )
    distinct_currencies = currencies.drop_nulls().unique(maintain_order=True)
    if len(distinct_currencies) > 1:
        table.add_note(
            f"{format_value(column)} has the currencies {format_names(distinct_currencies)}; the amounts were "
            f"not converted, so also filter on {column + '_currency'!r}"
        )
    if len(distinct_currencies) and not (table.options.decimal or table.decimal_marks.get(column)):
        has_decimal_comma = amounts.str.contains(r",\d\d?$").any()
        has_decimal_point = (
            distinct_currencies.is_in(_DECIMAL_POINT_CURRENCIES).all() and not has_decimal_comma
        )
        table.decimal_marks = {**table.decimal_marks, column: "point" if has_decimal_point else None}

    existing_names = set(map(normalize_name, table.cells.columns))
    new_cells = {
        name: series for name, series in new_cells.items() if normalize_name(name) not in existing_names
    }
    table.cells = table.cells.with_columns(amounts.alias(column), **new_cells)
    table.untyped_columns |= {column}
    return list(new_cells)
