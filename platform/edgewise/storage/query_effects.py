"""Classifies a query by its effect on the database, for retries and for the disk space check."""

import re
from enum import Enum, auto
from functools import lru_cache

_COMMENTS_AND_LITERALS = re.compile(r"""//[^\n]*|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`""")
_INSERT_CLAUSES = re.compile(r"(?<![.$])\b(CREATE|MERGE|INSERT)\b|\bdb\.create\.", re.IGNORECASE)
_UPDATE_CLAUSES = re.compile(r"(?<![.$])\b(SET|DELETE|REMOVE|DROP)\b", re.IGNORECASE)

#: The header line of a query that inserts a few records for a deletion, a restart or an administrative request.
_DISK_RESERVE_MARKER = "// May use the disk reserve."


class QueryEffect(Enum):
    """The strongest effect of a query on the database."""

    READ = auto()
    #: Updates, deletes or does bookkeeping. It may use the disk reserve.
    UPDATE = auto()
    INSERT = auto()


@lru_cache(maxsize=1024)
def classify_query(text: str) -> QueryEffect:
    """Return the effect of the Cypher `text`."""
    code = _COMMENTS_AND_LITERALS.sub("", text)
    if _INSERT_CLAUSES.search(code):
        return QueryEffect.UPDATE if _DISK_RESERVE_MARKER in text else QueryEffect.INSERT
    return QueryEffect.UPDATE if _UPDATE_CLAUSES.search(code) else QueryEffect.READ
