"""The filter grammar, its limits and its error messages."""

from types import SimpleNamespace

import pytest

from edgewise.errors import InvalidInput
from edgewise.serving.filters import MATCH_ALL, MAX_NESTING_DEPTH, parse_filter

CATALOG = SimpleNamespace(
    name="shop",
    time_zone="UTC",
    attributes={"brand": "text", "price": "number", "sale": "boolean", "notable": "boolean", "in": "text"},
)
ON_SALE = ("sale", "in", [True], False)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (" ", MATCH_ALL),
        ("brand = and", [[("brand", "in", ["and"], False)]]),
        ("in in (in, 'it''s')", [[("in", "in", ["in", "it's"], False)]]),
        ("notable", [[("notable", "in", [True], False)]]),
        ("NOT(Sale)", [[("sale", "in", [True], True)]]),
        ("`brand` is not null", [[("brand", "null", None, True)]]),
        ("category not in [a]", [[("categories", "has", ["a"], True)]]),
        ("price<2 or sale and sale", [[("price", "<", 2, False)], [ON_SALE, ON_SALE]]),
        ("not (price>=2 and not sale)", [[("price", ">=", 2, True)], [ON_SALE]]),
        ("(" * MAX_NESTING_DEPTH + "sale" + ")" * MAX_NESTING_DEPTH, [[ON_SALE]]),
    ],
)
def test_filter_compiles_to_disjunctive_normal_form(expression, expected):
    assert parse_filter(expression, CATALOG) == expected


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("brand = two words", "'words' at character 13.*in quotes"),
        ("sale and", "ends early; expected a field name"),
        ("sale andsale", "'andsale'"),
        ("sale and price >", "a value for price"),
        ("brand", "a comparison after brand"),
        ("brand is empty", "`null`"),
        ("brand not a", "`in`"),
        ("brand in a", r"`\(`"),
        ("brand in (a b)", "`,` or"),
        ("(sale", r"`\)`"),
        ("sale)", "end of the expression"),
        ("not " * (MAX_NESTING_DEPTH + 1) + "sale", "nest"),
        pytest.param("(" * 5000 + "sale" + ")" * 5000, "nest", id="deeper than the recursion limit"),
    ],
)
def test_invalid_filter_reports_the_cause(expression, message):
    with pytest.raises(InvalidInput, match=message):
        parse_filter(expression, CATALOG)


def test_cached_expression_is_compiled_against_each_catalog():
    text_catalog = SimpleNamespace(name="other", time_zone="UTC", attributes={"price": "text"})
    assert parse_filter("price = 2", CATALOG) == [[("price", "in", [2], False)]]
    assert parse_filter("price = 2", text_catalog) == [[("price", "in", ["2"], False)]]
