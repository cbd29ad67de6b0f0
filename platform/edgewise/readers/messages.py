"""Formats source values for single-line error messages and notes."""

from collections.abc import Iterable

_MAX_VALUE_LENGTH = 60
_MAX_NAME_COUNT = 12


def format_value(value: object) -> str:
    """Return `value` as a quoted, escaped string, truncated to 60 characters."""
    text = str(value)
    if len(text) > _MAX_VALUE_LENGTH:
        text = text[:_MAX_VALUE_LENGTH] + "..."
    return repr(text)


def format_names(names: Iterable[str], max_count: int = _MAX_NAME_COUNT) -> str:
    """Return the first `max_count` names, quoted and comma-separated, and the number of omitted names."""
    quoted_names = [format_value(name) for name in names]
    text = ", ".join(quoted_names[:max_count])
    omitted_count = len(quoted_names) - max_count
    return f"{text} and {omitted_count} more" if omitted_count > 0 else text
