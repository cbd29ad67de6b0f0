"""Compiles a filter expression, such as `category = Drama and year >= 1990`, to disjunctive normal form.

The result is passed to Cypher as a parameter, so field names and values never become query text.
`edgewise.serving.filter_syntax` has the grammar.
"""

import math
import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple
from zoneinfo import ZoneInfo

from edgewise.errors import InvalidInput
from edgewise.schemas.limits import convert_to_utc
from edgewise.storage.graph.serving_reads import Filter
from edgewise.storage.registry.catalogs import Catalog

if TYPE_CHECKING:
    from lark import Tree

MATCH_ALL: Filter = [[]]
MAX_NESTING_DEPTH = 20
MAX_PREDICATE_COUNT = 500

_BUILT_IN_FIELD_TYPES = {
    "id": "text",
    "title": "text",
    "categories": "list",
    "authors": "list",
    "published_at": "time",
    "expires_at": "time",
}
_FIELD_ALIASES = {"category": "categories", "author": "authors"}
_ORDERING_OPERATORS = ("<", "<=", ">", ">=")
_INEQUALITY_OPERATORS = ("!=", "<>")
_INTEGER_PATTERN = re.compile(r"[+-]?\d{1,18}")
_DECIMAL_PATTERN = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
#: A number in any common notation, such as `200`, `-1e3`, `1,299.00`, `$20` or `20 USD`.
_QUANTITY_PATTERN = re.compile(r"[+-]?[$€£¥]? ?[.,]?\d[\d.,]*([eE][+-]?\d+)?( ?[$€£¥%]| [A-Z]{3})?")
_TYPE_DESCRIPTIONS = {"number": "a number", "boolean": "true or false", "time": "a date such as 2024-01-31"}
_DATE_LENGTH = len("2024-01-31")


class ItemField(NamedTuple):
    """A filterable field: its stored name, and its type (text, list, number, boolean or time)."""

    name: str
    value_type: str


def parse_filter(expression: str, catalog: Catalog) -> Filter:
    """Compile `expression` against the fields of `catalog`. A blank expression matches all items.

    Raises:
        InvalidInput: The expression is malformed, exceeds a limit, or has an unknown field or a mistyped value.
    """
    if not expression.strip():
        return MATCH_ALL
    from edgewise.serving.filter_syntax import parse_syntax_tree

    return _compile_node(parse_syntax_tree(expression), catalog, is_negated=False, depth=0)


def references_field(item_filter: Filter, field_name: str) -> bool:
    """Return whether any condition of `item_filter` tests the field `field_name`."""
    return any(condition[0] == field_name for conjunction in item_filter for condition in conjunction)


def parse_number(text: str) -> int | float:
    """Parse a decimal number with an optional exponent. An integer of up to 18 digits stays exact.

    Raises:
        ValueError: `text` is anything else, such as `NaN`, `inf`, `1_000` or `1e999`.
    """
    text = text.strip()
    if _INTEGER_PATTERN.fullmatch(text):
        return int(text)
    if _DECIMAL_PATTERN.fullmatch(text) and math.isfinite(number := float(text)):
        return number
    raise ValueError(f"{text!r} is not a finite decimal number")


def resolve_field(catalog: Catalog, name: str) -> ItemField:
    """Look up a built-in field or an attribute: by exact name, or else case-insensitively or by its alias.

    Raises:
        InvalidInput: The catalog has no such field.
    """
    field_types = _BUILT_IN_FIELD_TYPES | catalog.attributes
    if name not in field_types:
        stored_names = {stored_name.lower(): stored_name for stored_name in field_types} | _FIELD_ALIASES
        if name.lower() not in stored_names:
            raise InvalidInput(
                f"The catalog {catalog.name!r} has no field {name!r}. Available fields: {', '.join(field_types)}."
            )
        name = stored_names[name.lower()]
    return ItemField(name, field_types[name])


def _compile_node(node: Tree[Any], catalog: Catalog, is_negated: bool, depth: int) -> Filter:
    """Compile a subtree, pushing negation down to the predicates by De Morgan's laws."""
    if depth > MAX_NESTING_DEPTH:
        raise InvalidInput(
            f"Invalid filter: parentheses and `not` can nest at most {MAX_NESTING_DEPTH} levels deep."
        )
    # A rule name is a lark Token, whose comparison is much slower than that of a plain string.
    match rule := str(node.data):
        case "conjunction" | "disjunction":
            operands = [_compile_node(child, catalog, is_negated, depth) for child in node.children]
            return _combine_filters(operands, is_conjunction=(rule == "conjunction") != is_negated)
        case "negation":
            return _compile_node(node.children[-1], catalog, not is_negated, depth + 1)
        case "group":
            return _compile_node(node.children[0], catalog, is_negated, depth + 1)
        case _:
            return _compile_predicate(rule, node.children, catalog, is_negated)


def _compile_predicate(rule: str, tokens: list[Any], catalog: Catalog, is_negated: bool) -> Filter:
    field_name, *arguments = (token and token.value for token in tokens)
    field = resolve_field(catalog, _unquote_word(field_name))
    match rule, arguments:
        case "comparison", [operator, word]:
            return _compile_comparison(field, operator, _unquote_word(word), catalog, is_negated)
        case "membership", [not_keyword, *words]:
            values = [_parse_value(field, _unquote_word(word), catalog) for word in words]
            return _build_membership_filter(field, values, is_negated != bool(not_keyword))
        case "null_check", [not_keyword]:
            return [[(field.name, "null", None, is_negated != bool(not_keyword))]]
    if field.value_type != "boolean":
        raise InvalidInput(
            f"Invalid filter: expected a comparison after {field.name}, which is not a boolean field."
        )
    return _build_membership_filter(field, [True], is_negated)


def _compile_comparison(
    field: ItemField, operator: str, text: str, catalog: Catalog, is_negated: bool
) -> Filter:
    is_negated ^= operator in _INEQUALITY_OPERATORS
    value = _parse_value(field, text, catalog)
    if isinstance(value, datetime) and len(text) <= _DATE_LENGTH:
        return _compile_date_comparison(field, operator, value, catalog, is_negated)
    if operator not in _ORDERING_OPERATORS:
        return _build_membership_filter(field, [value], is_negated)
    if field.value_type in ("list", "boolean"):
        raise InvalidInput(
            f"Invalid filter: {field.name} is a {field.value_type}, which does not support {operator}."
        )
    if field.value_type == "text" and _QUANTITY_PATTERN.fullmatch(text.strip()):
        raise InvalidInput(
            f"Invalid filter: {field.name} is text in the catalog {catalog.name!r}, so {operator} cannot compare "
            f"it with the number {text[:40]}. Load the values as an attribute that contains only numbers."
        )
    return [[(field.name, operator, value, is_negated)]]


def _compile_date_comparison(
    field: ItemField, operator: str, day_start: datetime, catalog: Catalog, is_negated: bool
) -> Filter:
    """Compare with a date, which denotes the whole day in the catalog's time zone."""
    zone = ZoneInfo(catalog.time_zone)
    day_end = convert_to_utc(day_start.astimezone(zone) + timedelta(days=1), zone)
    bounds_by_operator = {
        "<": [("<", day_start)],
        "<=": [("<", day_end)],
        ">": [(">=", day_end)],
        ">=": [(">=", day_start)],
    }
    bounds = bounds_by_operator.get(operator, [(">=", day_start), ("<", day_end)])
    operands: list[Filter] = [
        [[(field.name, bound_operator, bound, is_negated)]] for bound_operator, bound in bounds
    ]
    return _combine_filters(operands, is_conjunction=not is_negated)


def _build_membership_filter(field: ItemField, values: list[Any], is_negated: bool) -> Filter:
    return [[(field.name, "has" if field.value_type == "list" else "in", values, is_negated)]]


def _combine_filters(operands: list[Filter], is_conjunction: bool) -> Filter:
    combined = operands[0]
    for operand in operands[1:]:
        combined = (
            [left + right for left in combined for right in operand] if is_conjunction else combined + operand
        )
        if sum(map(len, combined)) > MAX_PREDICATE_COUNT:
            raise InvalidInput(
                f"Invalid filter: it expands to more than {MAX_PREDICATE_COUNT} comparisons. "
                "Use `in (...)` for long lists of values."
            )
    return combined


def _parse_value(field: ItemField, text: str, catalog: Catalog) -> str | float | bool | datetime:
    with suppress(ValueError, KeyError, OverflowError):
        match field.value_type:
            case "number":
                return parse_number(text)
            case "boolean":
                return {"true": True, "false": False}[text.lower()]
            case "time":
                timestamp = datetime.fromisoformat(text)
                if 1 < timestamp.year < 9999:
                    return convert_to_utc(timestamp, ZoneInfo(catalog.time_zone))
            case _:
                return text
    raise InvalidInput(
        f"Invalid filter value {text[:40]!r} for {field.name}: expected {_TYPE_DESCRIPTIONS[field.value_type]}."
    )


def _unquote_word(word: str) -> str:
    quote = word[0]
    return word[1:-1].replace(quote * 2, quote) if quote in "'\"`" else word
