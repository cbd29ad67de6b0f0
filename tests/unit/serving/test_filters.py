"""Ordering comparisons on text fields."""

from types import SimpleNamespace

import pytest

from edgewise.errors import InvalidInput
from edgewise.serving.filters import parse_filter

CATALOG = SimpleNamespace(name="shop", attributes={"price": "text", "weight": "number"})


@pytest.mark.parametrize(
    "expression",
    [
        "price > 200",
        "not price <= -2.5",
        "price < '1,299.00'",
        "price >= $20",
        "price > '20 USD'",
        "id < 1e3",
    ],
)
def test_ordering_text_by_a_number_is_rejected(expression):
    with pytest.raises(InvalidInput, match=r"is text .* with the number"):
        parse_filter(expression, CATALOG)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("price = 200", ("price", "in", ["200"], False)),
        ("title < M", ("title", "<", "M", False)),
        ("id >= 2024-01", ("id", ">=", "2024-01", False)),
        ("weight > 200", ("weight", ">", 200, False)),
    ],
)
def test_other_comparisons_are_accepted(expression, expected):
    assert parse_filter(expression, CATALOG) == [[expected]]
