"""The paging, filtering and reranking options of a request."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from edgewise.errors import InvalidInput
from edgewise.serving.filters import parse_filter, parse_number, resolve_field
from edgewise.storage.graph.serving_reads import Filter
from edgewise.storage.registry.catalogs import Catalog

MAX_BOOST_FACTOR = 1000


class Boost(NamedTuple):
    """Multiplies the relevance of the items that match `item_filter` by `factor`."""

    item_filter: Filter
    factor: float


class Cap(NamedTuple):
    """Limits a list to `max_count` items per value of `field`."""

    field: str
    max_count: int


@dataclass(frozen=True, slots=True)
class RankingOptions:
    """Options that apply to any ranking, whichever model or query produces it.

    Attributes:
        k: The page size.
        offset: The number of items before the page.
        filter_expression: A condition on item fields; see `edgewise.serving.filters`.
        allowed_ids: The only items to return, or None for no restriction.
        excluded_ids: Items to omit.
        boosts: Entries of the form `FILTER:FACTOR`.
        caps: Entries of the form `FIELD:COUNT`.
        diversity: The strength of diversification, from 0 to 1.
        timestamp: The Unix time to score for, or None for the catalog's reference time.
        explain: Whether to add reasons to the items.
    """

    k: int = 10
    offset: int = 0
    filter_expression: str = ""
    allowed_ids: Sequence[str] | None = None
    excluded_ids: Sequence[str] = ()
    boosts: Sequence[str] = ()
    caps: Sequence[str] = ()
    diversity: float = 0.0
    timestamp: float | None = None
    explain: bool = False

    @property
    def changes_order(self) -> bool:
        """Whether boosts or diversification apply."""
        return bool(self.boosts or self.diversity)

    @property
    def is_paging_only(self) -> bool:
        """Whether all options other than `k` and `offset` have their defaults."""
        removes_items = (
            self.filter_expression or self.excluded_ids or self.caps or self.allowed_ids is not None
        )
        return not (removes_items or self.changes_order or self.explain) and self.timestamp is None


def parse_boost(entry: str, catalog: Catalog) -> Boost:
    """Parse `FILTER:FACTOR`.

    Raises:
        InvalidInput: The entry is malformed, or the factor is out of range.
    """
    expression, factor = _split_entry(entry, "boost", "FILTER:FACTOR, such as `category = Drama:2`")
    if not 1 / MAX_BOOST_FACTOR <= factor <= MAX_BOOST_FACTOR:
        raise InvalidInput(
            f"Invalid boost {entry[:60]!r}: factor must be between {1 / MAX_BOOST_FACTOR} and "
            f"{MAX_BOOST_FACTOR}, got {factor:g}."
        )
    return Boost(parse_filter(expression, catalog), factor)


def parse_cap(entry: str, catalog: Catalog) -> Cap:
    """Parse `FIELD:COUNT`.

    Raises:
        InvalidInput: The entry is malformed, the field is not in result lists, or the count is invalid.
    """
    field_name, count = _split_entry(entry, "cap", "FIELD:COUNT, such as `categories:2`")
    field = resolve_field(catalog, field_name.strip())
    if field.name == "expires_at":
        raise InvalidInput(f"Invalid cap {entry[:60]!r}: expires_at is not a field of result lists.")
    if count < 1 or not count.is_integer():
        raise InvalidInput(f"Invalid cap {entry[:60]!r}: count must be an integer >= 1, got {count:g}.")
    return Cap(field.name, int(count))


def _split_entry(entry: str, parameter: str, expected_format: str) -> tuple[str, float]:
    prefix, _, number = entry.rpartition(":")
    if prefix.strip():
        with suppress(ValueError):
            return prefix, float(parse_number(number))
    raise InvalidInput(f"Invalid {parameter} {entry[:60]!r}: expected {expected_format}.")
