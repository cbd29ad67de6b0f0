"""Terminal output. Control characters in user data are replaced with spaces, and markup is not interpreted."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def format_cell(value: Any) -> str:
    """Return `value` as one line of text."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) > 1 else f"{value:.4f}"
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    return _CONTROL_CHARACTERS.sub(" ", str(value))


def format_counts(counts: Mapping[str, int]) -> str:
    """Return the nonzero `counts` as text, such as `1,200 users, 80 items`."""
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def format_event_weights(weights: Mapping[str, float]) -> str:
    """Return event types with their `weights` as text, such as `purchase 3, return -1`."""
    return ", ".join(f"{format_cell(event_type)} {weight:g}" for event_type, weight in weights.items())


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a header and `rows` in left-aligned columns."""
    lines = [[format_cell(value) for value in row] for row in (columns, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths, strict=True)).rstrip())


def print_records(columns: Sequence[str], records: Iterable[Mapping[str, Any]]) -> None:
    """Print the keys `columns` of each record as a table."""
    print_table(columns, ([record[column] for column in columns] for record in records))


def print_json(value: Any) -> None:
    """Print `value` as indented JSON."""
    print(json.dumps(value, indent=2))


def print_note(text: str) -> None:
    """Print one line to standard error."""
    print(_CONTROL_CHARACTERS.sub(" ", text), file=sys.stderr)
