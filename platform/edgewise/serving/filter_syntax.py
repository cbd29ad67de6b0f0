"""The grammar of filter expressions. Importing this module imports lark and builds the parse table."""

import re

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from edgewise.errors import InvalidInput
from edgewise.serving.caches.lru import LruCache

# The contextual lexer recognizes a keyword only where the grammar allows it, so `brand = and` is valid.
_GRAMMAR = r"""
    disjunction: conjunction (_OR conjunction)*
    conjunction: _operand (_AND _operand)*
    _operand: negation | group | flag | comparison | membership | null_check
    negation: NOT _operand
    group: _OPEN disjunction _CLOSE
    flag: FIELD
    comparison: FIELD OPERATOR VALUE
    membership: FIELD [NOT] _IN _LIST_OPEN VALUE (_COMMA VALUE)* _LIST_CLOSE
    null_check: FIELD _IS [NOT] _NULL

    FIELD: WORD
    VALUE: WORD
    WORD: /'(?:[^']|'')*'|"(?:[^"]|"")*"|`(?:[^`]|``)+`|[^\s<>!=()\[\],'"`]+/
    WORD_END: /(?![^\s<>!=()\[\],'"`])/
    OPERATOR: /[<>!=]=|<>|[<>=]/
    _OR: "or"i WORD_END
    _AND: "and"i WORD_END
    NOT.2: "not"i WORD_END
    _IN: "in"i WORD_END
    _IS: "is"i WORD_END
    _NULL: "null"i WORD_END
    _OPEN: "("
    _CLOSE: ")"
    _LIST_OPEN: /[(\[]/
    _LIST_CLOSE: /[)\]]/
    _COMMA: ","
    %ignore /\s+/
"""
_PARSER = Lark(_GRAMMAR, start="disjunction", parser="lalr")
#: A syntax error reports the first of these terminals that the parser would have accepted.
_TERMINAL_DESCRIPTIONS = {
    "FIELD": "a field name",
    "VALUE": "a value for {field}",
    "OPERATOR": "a comparison after {field}",
    "_NULL": "`null`",
    "_IN": "`in`",
    "_LIST_OPEN": "`(`",
    "_COMMA": "`,` or `)`; put text with spaces in quotes",
    "_CLOSE": "`and`, `or` or `)`; put text with spaces in quotes",
    "_AND": "`and` or `or`; put text with spaces in quotes",
}
_MAX_CACHED_CHARACTER_COUNT = 200_000
_cache = LruCache[tuple[str, Tree[Token]]](_MAX_CACHED_CHARACTER_COUNT, lambda entry: len(entry[0]))


def parse_syntax_tree(expression: str) -> Tree[Token]:
    """Return the syntax tree of `expression`. It is cached and must not be modified.

    Raises:
        InvalidInput: The expression has a syntax error.
    """
    if entry := _cache.get(expression):
        return entry[1]
    try:
        tree = _PARSER.parse(expression)
    except (UnexpectedCharacters, UnexpectedToken) as error:
        raise InvalidInput(_describe_syntax_error(expression, error)) from None
    _cache.put(expression, (expression, tree))
    return tree


def _describe_syntax_error(expression: str, error: UnexpectedCharacters | UnexpectedToken) -> str:
    parser = error.interactive_parser
    accepted_terminals = parser.accepts()
    description = next(
        (text for terminal, text in _TERMINAL_DESCRIPTIONS.items() if terminal in accepted_terminals),
        "the end of the expression",
    )
    fields = [value for value in parser.parser_state.value_stack if getattr(value, "type", None) == "FIELD"]
    expected = description.format(field=fields[-1][:200] if fields else "")
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        return f"Invalid filter: the expression ends early; expected {expected}."
    position = error.pos_in_stream or 0
    unexpected = re.split(r"\s", expression[position : position + 40])[0]
    return f"Invalid filter: unexpected {unexpected!r} at character {position + 1}; expected {expected}."
