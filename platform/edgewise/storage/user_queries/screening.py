"""Screens the text of a read-only query for what its plan does not show and what Neo4j does not limit."""

import re
from math import prod
from typing import Any

from edgewise.errors import Forbidden, InvalidInput

ALLOWED_PROCEDURES = (
    "db.index.vector.queryNodes",
    "db.index.fulltext.queryNodes",
    "db.labels",
    "db.relationshipTypes",
    "db.propertyKeys",
)
MAX_RANGE_SIZE = 1_000_000

_ALLOWED_FUNCTION_NAMESPACES = frozenset(
    {"coll", "date", "datetime", "duration", "localdatetime", "localtime", "point", "time", "vector"}
)
#: Matches a comment, or captures a token.
_TOKEN_PATTERN = re.compile(
    r"""//[^\r\n]*|/\*.*?\*/|('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?:`[^`]*`)+|\w+|\S)""", re.DOTALL
)
#: An argument of `range()` whose magnitude can be estimated, in normalized text.
_RANGE_BOUND_PATTERN = r"(?:(?:\d+|\$ \w+|[-+*/]|(?:size|length) \( [\w .]+ \)) )+"


def build_forbidden_error(action: str) -> Forbidden:
    """Return the error for a query that would do `action`, which is a verb phrase."""
    return Forbidden(f"This route only reads the graph, and the query would {action}.")


def screen_query(text: str, parameters: dict[str, Any]) -> None:
    """Check the Cypher `text` without running it.

    Raises:
        Forbidden: The query loads a file, or calls a procedure or function that is not allowed.
        InvalidInput: The query escapes an ASCII character, or has an expression of unbounded size.
    """
    # Neo4j replaces these escapes before it parses the query, so one could hide a keyword or end a string.
    if any(int(code_point, 16) < 128 for code_point in re.findall(r"\\u+([0-9a-fA-F]{4})", text)):
        raise InvalidInput(
            "Write ASCII characters literally, not as \\u escapes, or pass them as parameters."
        )
    tokens = filter(None, _TOKEN_PATTERN.findall(text))
    normalized_text = " ".join(map(_normalize_token, tokens)).replace(" . ", ".")
    if re.search(r"(?i)\bload csv\b", normalized_text):
        raise build_forbidden_error("load a file")
    for call_keyword, name, parenthesis in re.findall(
        r"(?i)\b(call )?(\w+(?:\.\w+)+)( \()?", normalized_text
    ):
        is_forbidden_function = parenthesis and name.split(".")[0].lower() not in _ALLOWED_FUNCTION_NAMESPACES
        if name not in ALLOWED_PROCEDURES and (call_keyword or is_forbidden_function):
            raise build_forbidden_error(f"call {name}. It may call {', '.join(ALLOWED_PROCEDURES)}")
    _check_expression_sizes(normalized_text, parameters)


def _normalize_token(token: str) -> str:
    """Empty a string literal, and convert a quoted identifier to a plain one."""
    if token[0] in "'\"":
        return "''"
    return re.sub(r"[^\w.]", "_", token.replace("`", "")) if token[0] == "`" else token


def _check_expression_sizes(normalized_text: str, parameters: dict[str, Any]) -> None:
    """Reject expressions that could exhaust Neo4j's memory: its limits do not apply within one expression."""
    if re.search(r"(?i)\b(?:all)?reduce \( \w+ = (?![-\d]|true|false)", normalized_text):
        raise InvalidInput(
            "In a read-only query, reduce() must start from a number, because a string or list could grow "
            "without limit."
        )
    range_pattern = rf"(?i)(?<!unwind )\brange \((?: ({_RANGE_BOUND_PATTERN}), ({_RANGE_BOUND_PATTERN})[,)])?"
    total_size = 1.0
    for range_call in re.finditer(range_pattern, normalized_text):
        total_size *= max(_estimate_magnitude(bound, parameters) for bound in range_call.groups())
    if total_size > MAX_RANGE_SIZE:
        raise InvalidInput(
            f"Outside UNWIND, range() accepts only numbers, parameters or size(), and at most {MAX_RANGE_SIZE:,} "
            "values in total."
        )


def _estimate_magnitude(bound: str | None, parameters: dict[str, Any]) -> float:
    """Return the product of the numbers and parameters in `bound`, or infinity for an unrecognized expression."""
    if bound is None:
        return float("inf")
    operands = (
        parameters.get(name) if name else float(digits)
        for name, digits in re.findall(r"\$ (\w+)|\b(\d+)", bound)
    )
    return prod(max(min(abs(operand), 1e30), 1) for operand in operands if isinstance(operand, int | float))
