"""Runs Cypher from the command line with the full privileges of the database's owner."""

from typing import Any

from neo4j import Session
from neo4j.exceptions import Neo4jError

from edgewise.errors import InvalidInput
from edgewise.storage.connection import GraphStore, list_query_names, load_query
from edgewise.storage.values import to_json_value


def list_recipes() -> list[str]:
    """Return the sorted names of the queries in `cypher/recipes`."""
    return list_query_names("recipes")


def resolve_recipe(text: str) -> str:
    """Return the recipe with the name `text`, or else `text` itself. Raise `InvalidInput` if it is blank."""
    if not text.strip():
        raise InvalidInput("The query is empty.")
    return load_query(f"recipes/{text}") if text in list_recipes() else text


def run_unrestricted_query(
    store: GraphStore, text: str, parameters: dict[str, Any]
) -> tuple[list[str], list[list[Any]]]:
    """Run the Cypher `text`, or the recipe with that name, and return its column names and JSON rows.

    Raises:
        InvalidInput: Neo4j rejected the query.
        DiskFull: The query writes, and the disk is almost full.
    """
    text = resolve_recipe(text)
    store.check_disk_space(text)

    def run_query(session: Session) -> tuple[list[str], list[list[Any]]]:
        try:
            result = session.run(text, parameters)
            return list(result.keys()), [to_json_value(record) for record in result]
        except Neo4jError as error:
            # Never retried: a query that commits in batches may already have committed some.
            if (error.code or "").startswith("Neo.ClientError.Security"):
                raise
            raise InvalidInput(f"Neo4j rejected the query: {error.message}") from None

    return store.run_with_retries(run_query)
