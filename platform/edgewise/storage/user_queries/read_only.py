"""Runs the Cypher of an API request with read-only access, a timeout and a row limit.

Neo4j's READ access mode still allows administration commands and file loading. The query plan must therefore
consist of known read operators. A plan does not show what is nested in an expression, so the text is also screened.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TypedDict

from neo4j import READ_ACCESS, Session
from neo4j.exceptions import Neo4jError

from edgewise.errors import InvalidInput
from edgewise.storage.connection import GraphStore
from edgewise.storage.user_queries import screening, unrestricted
from edgewise.storage.values import to_json_value

MAX_ROWS = 10_000
TIMEOUT_SECONDS = 10

_READ_OPERATORS = re.compile(
    r"(?!Transaction|Show|Terminate|Load)\w*"
    r"(Scan|Seek|SeekByRange|IndexSearch|Lookup|Expand|Apply|Join|Aggregation|Distinct|Sort|Top|Limit|Union"
    r"|ShortestPath|FromCountStore)"
    r"|Anti|Argument(Tracker)?|AssertSame\w+|CacheProperties|CartesianProduct|Eager|Empty(Result|Row)"
    r"|Filter|NullifyMetadata|Optional|ProcedureCall|ProduceResults|ProjectEndpoints|Projection|Repeat|Skip"
    r"|Top1WithTies|Triadic\w+|Unwind"
)


class QueryResult(TypedDict):
    """The JSON result of a query. `truncated` is true if rows after the first `MAX_ROWS` were dropped."""

    columns: list[str]
    rows: list[list[Any]]
    truncated: bool


def run_read_only_query(store: GraphStore, text: str, parameters: dict[str, Any]) -> QueryResult:
    """Run the Cypher `text`, or the recipe with that name.

    Raises:
        Forbidden: The query would do anything other than read the graph.
        InvalidInput: The query is invalid, or exceeds a limit.
    """
    text = unrestricted.resolve_recipe(text)
    screening.screen_query(text, parameters)

    def run_query(session: Session) -> QueryResult:
        transaction = session.begin_transaction(timeout=TIMEOUT_SECONDS)
        try:
            summary = transaction.run(f"EXPLAIN\n{text}", parameters).consume()
            if summary.query_type != "r":
                raise screening.build_forbidden_error("write or administer")
            for operator in _iterate_operators(summary.plan or {}):
                if not _READ_OPERATORS.fullmatch(operator):
                    raise screening.build_forbidden_error(f"run {operator}")
            result = transaction.run(text, parameters)
            rows = [to_json_value(record) for record in islice(result, MAX_ROWS + 1)]
            return QueryResult(
                columns=list(result.keys()), rows=rows[:MAX_ROWS], truncated=len(rows) > MAX_ROWS
            )
        except OverflowError:
            raise InvalidInput("An integer in `parameters` has more than 64 bits.") from None
        except Neo4jError as error:
            code = error.code or ""
            if code.endswith("Outdated"):
                raise
            if re.search("AccessMode|Forbidden|AdministrationCommand|NotSystemDatabase", code):
                raise screening.build_forbidden_error("write or administer") from None
            if re.search("TimedOut|Terminated", code):
                raise InvalidInput(f"The query took more than {TIMEOUT_SECONDS} seconds.") from None
            raise InvalidInput(f"Neo4j rejected the query: {error.message}") from None

    # Leaving the session rolls the transaction back.
    return store.run_with_retries(run_query, default_access_mode=READ_ACCESS, fetch_size=1000)


def _iterate_operators(plan: dict[str, Any]) -> Iterator[str]:
    yield re.split(r"[(@]", plan.get("operatorType", ""))[0]
    for child in plan.get("children", ()):
        yield from _iterate_operators(child)
