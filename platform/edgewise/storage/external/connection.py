"""Connects to an external Neo4j server that the configuration names, and streams query results from it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from neo4j import READ_ACCESS, WRITE_ACCESS, GraphDatabase, Session, exceptions
from neo4j.graph import Entity
from neo4j.time import Date, DateTime

from edgewise.config.settings import Settings
from edgewise.errors import InvalidInput, Unavailable
from edgewise.storage.liveness import LivenessMonitor
from edgewise.storage.values import to_json_value

_ACCESS_MODE_ERROR_CODE = "Neo.ClientError.Statement.AccessMode"


@contextmanager
def open_external_session(settings: Settings, name: str, writes: bool = False) -> Iterator[Session]:
    """Open a session on the server of the connection `name`. It is read-only unless `writes` is true.

    Error messages name the connection instead of its URI, which may contain a password.

    Raises:
        InvalidInput: The URI is malformed, or the server rejected the credentials or a query.
        Unavailable: The server does not respond.
    """
    connection = settings.get_connection(name)
    create_driver = partial(
        GraphDatabase.driver,
        connection.uri,
        auth=(connection.user, connection.password) if connection.password else None,
        telemetry_disabled=True,
    )
    try:
        driver = create_driver(connection_acquisition_timeout=settings.timeout_seconds, fetch_size=10_000)
    except exceptions.ConfigurationError, ValueError:
        raise InvalidInput(
            f"The uri of the connection {name!r} must look like neo4j+s://host or bolt://host:7687."
        ) from None
    access_mode = WRITE_ACCESS if writes else READ_ACCESS
    try:
        with (
            driver,
            LivenessMonitor(create_driver, settings.timeout_seconds) as liveness,
            driver.session(database=connection.database, default_access_mode=access_mode) as session,
        ):
            driver.verify_connectivity()
            liveness.sessions[session] = time.monotonic()
            yield session
    except exceptions.AuthError:
        raise InvalidInput(f"The server of the connection {name!r} rejected its user and password.") from None
    except exceptions.ClientError as error:
        reason = "a source may only read" if error.code == _ACCESS_MODE_ERROR_CODE else error.message
        raise InvalidInput(f"The server of the connection {name!r} rejected the query: {reason}.") from None
    except exceptions.BrokenRecordError as error:
        raise InvalidInput(f"The query returned a value that Python cannot represent: {error}.") from None
    except (exceptions.DriverError, exceptions.Neo4jError) as error:
        raise Unavailable(
            f"The server of the connection {name!r} does not respond ({error}). "
            "Check its uri: neo4j+s:// needs a server with TLS, and bolt:// one without."
        ) from None


def stream_external_rows(settings: Settings, name: str, query: str) -> Iterator[dict[str, Any]]:
    """Yield the rows of `query` from a read-only transaction on the connection `name`.

    If a row consists of a single node, relationship or map, its properties are used as the columns.
    """
    if not query.strip():
        raise InvalidInput("The query is empty.")
    with open_external_session(settings, name) as session, session.begin_transaction() as transaction:
        result = transaction.run(query)
        columns = result.keys()
        for record in result:
            is_single_map = len(record) == 1 and isinstance(record[0], Entity | dict)
            pairs = record[0].items() if is_single_map else zip(columns, record, strict=True)
            yield {column: _to_python_value(value) for column, value in pairs}


def _to_python_value(value: Any) -> Any:
    return value.to_native() if isinstance(value, DateTime | Date) else to_json_value(value)


def quote_identifier(name: str) -> str:
    """Quote a label, relationship type or property name for use in the text of a query.

    Raises:
        InvalidInput: `name` is empty or has a NUL or a backslash. Neo4j interprets escapes even within backticks.
    """
    if not name or "\\" in name or "\0" in name:
        raise InvalidInput(
            f"{name!r} cannot be a label, relationship type or property: it is empty or has a backslash."
        )
    return "`" + name.replace("`", "``") + "`"
