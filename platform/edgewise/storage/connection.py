"""Runs the queries in `cypher/` by name, retries transient errors, and translates the others to `edgewise.errors`."""

import re
import time
from collections.abc import Callable
from functools import cache, lru_cache, partial
from importlib.resources import files
from threading import Semaphore
from typing import Any, Self

from neo4j import GraphDatabase, Query, Record, Session, Transaction, exceptions

from edgewise.config.settings import NOT_RUNNING_MESSAGE, Settings
from edgewise.errors import DatabaseFailed, InvalidInput, NotFound, Unavailable, UnknownOutcome
from edgewise.storage.disk_space import DiskGuard
from edgewise.storage.liveness import LivenessMonitor
from edgewise.storage.query_effects import QueryEffect, classify_query

# A read that conflicts with a concurrent write succeeds within milliseconds; the driver's own retry waits a second.
_RETRY_DELAYS_SECONDS = [0.005] * 10 + [0.05] * 10 + [0.5] * 4
#: The default language of a server may be Cypher 25.
_LANGUAGE_PREFIX = "CYPHER 5\n"
#: The timeout of each attempt at a schema change.
_SCHEMA_TIMEOUTS_SECONDS = (5, 15, 60, 600, 7200)
#: Another transaction has just deleted what this one reads, or created what it creates.
_RACE_CONDITION_CODES = (
    "Neo.ClientError.Statement.EntityNotFound",
    "Neo.ClientError.Schema.EquivalentSchemaRuleAlreadyExists",
    "Neo.ClientError.Schema.IndexWithNameAlreadyExists",
)
#: A cluster is electing a leader, or its routing table is outdated.
_FAILOVER_ERRORS = (
    exceptions.SessionExpired,
    exceptions.RoutingServiceUnavailable,
    exceptions.ReadServiceUnavailable,
    exceptions.WriteServiceUnavailable,
)
_PANIC_CODES = re.compile(r"Neo\.DatabaseError\.Transaction\.|ReadOnlyDatabase|WriteOnReadOnlyAccessDatabase")
_PANIC_MESSAGES = re.compile("critical error|No space left|quota exceeded")
#: Further writers to a catalog wait in this process, where they occupy no connection.
_CONNECTIONS_PER_CATALOG = 2
#: How long a writer waits for a connection and for the lock, in total, as a multiple of the `timeout_seconds` setting.
_WRITER_TIMEOUT_FACTOR = 6
#: Fewer than the API's threads: opening a hundred connections at once stalls Neo4j for seconds.
_POOL_SIZE = 32


@cache
def load_query(name: str) -> str:
    """Return the text of `cypher/{name}.cypher`."""
    return files("edgewise_cypher").joinpath(f"{name}.cypher").read_text(encoding="utf-8")


def list_query_names(directory: str) -> list[str]:
    """Return the sorted file names in `cypher/{directory}`, without their extension."""
    query_files = files("edgewise_cypher").joinpath(directory).iterdir()
    return sorted(file.name.removesuffix(".cypher") for file in query_files)


def _check_disk_space(disk: DiskGuard, effect: QueryEffect) -> None:
    if effect is not QueryEffect.READ:
        disk.require_space(use_reserve=effect is QueryEffect.UPDATE)


def build_catalog_not_found_error(name: str) -> NotFound:
    """Return the error for an unknown catalog name."""
    return NotFound(f"There is no catalog named {name!r}. Loading data into it creates it.")


class CatalogTransaction:
    """A write transaction that holds the lock of its catalog.

    Sequence numbers are reserved under the lock, so they order all writes to a catalog by commit.

    Attributes:
        sequence_number: The first sequence number that the transaction has reserved.
        catalog_properties: The properties of the catalog node, by their stored names.
    """

    def __init__(
        self, transaction: Transaction, catalog_name: str, reserved_count: int, disk: DiskGuard
    ) -> None:
        self._transaction = transaction
        self._catalog_name = catalog_name
        self._disk = disk
        # At least one, so that a writer can detect another transaction from a gap in the numbers.
        self.sequence_number = self.reserve_sequence_numbers(max(reserved_count, 1))

    def reserve_sequence_numbers(self, count: int) -> int:
        """Reserve `count` consecutive sequence numbers, reload `catalog_properties`, and return the first number.

        Raises:
            NotFound: The catalog does not exist.
        """
        records = self.run("registry/catalogs/lock_catalog", reserve=count)
        if not records:
            raise build_catalog_not_found_error(self._catalog_name)
        self.catalog_properties: dict[str, Any] = records[0]["catalog"]
        return self.catalog_properties["seq"] - count + 1

    def record_revision(self, revision: int | None) -> None:
        """Record `revision` as the last item change, so that live versions are refreshed. None is ignored."""
        if revision is not None:
            self.run("registry/catalogs/record_revision", revision=revision)

    def get_new_item_parameters(self) -> dict[str, Any]:
        """Return `$labels`, `$is_placeholder` and `$touched` for a query that creates items without a record."""
        labels = [self.catalog_properties["label"]]
        if self.catalog_properties["papers"]:
            labels.append("Paper")
        if self.catalog_properties["news"]:
            labels.append("Article")
        is_placeholder = self.catalog_properties["listed"]
        return {
            "labels": labels,
            "is_placeholder": is_placeholder,
            "touched": None if is_placeholder else self.sequence_number,
        }

    def run(self, query_name: str, /, **parameters: Any) -> list[Record]:
        """Run a query from `cypher/` in this transaction. `$catalog` defaults to the locked catalog's name."""
        text = load_query(query_name)
        _check_disk_space(self._disk, classify_query(text))
        result = self._transaction.run(_LANGUAGE_PREFIX + text, {"catalog": self._catalog_name, **parameters})
        return list(result)


class GraphStore:
    """A thread-safe connection pool for Edgewise's Neo4j database. Leaving its `with` block closes it.

    Attributes:
        disk: Rejects writes when the database's disk is almost full.
    """

    def __init__(self, settings: Settings) -> None:
        if settings.neo4j_uri is None:
            raise Unavailable(NOT_RUNNING_MESSAGE)
        self._uri = settings.neo4j_uri
        self._database = settings.neo4j_database
        create_driver = partial(
            GraphDatabase.driver,
            settings.neo4j_uri,
            auth=(settings.neo4j_user, settings.neo4j_password) if settings.neo4j_password else None,
            notifications_min_severity="OFF",
            telemetry_disabled=True,
        )
        try:
            self._driver = create_driver(
                connection_timeout=settings.timeout_seconds / 2,
                connection_acquisition_timeout=settings.timeout_seconds,
                max_connection_pool_size=_POOL_SIZE,
                liveness_check_timeout=2,
                fetch_size=-1,
            )
        except exceptions.ConfigurationError, ValueError:
            raise InvalidInput(
                "EDGEWISE_NEO4J_URI must look like bolt://host:7687 or neo4j+s://host."
            ) from None
        self.disk = DiskGuard(settings)
        self._liveness = LivenessMonitor(create_driver, settings.timeout_seconds)
        self._writer_timeout_seconds = _WRITER_TIMEOUT_FACTOR * settings.timeout_seconds
        self._get_writer_semaphore = lru_cache(1000)(lambda catalog_name: Semaphore(_CONNECTIONS_PER_CATALOG))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._liveness.close()
        self._driver.close()

    def run(self, query_name: str, /, **parameters: Any) -> list[Record]:
        """Run a query from `cypher/` in its own transaction."""
        return self.run_text(load_query(query_name), **parameters)

    def run_text(self, text: str, /, **parameters: Any) -> list[Record]:
        """Run the Cypher `text` in its own transaction."""
        effect = classify_query(text)
        _check_disk_space(self.disk, effect)
        return self.run_with_retries(
            lambda session: list(session.run(_LANGUAGE_PREFIX + text, parameters)),
            is_repeatable=effect is QueryEffect.READ,
        )

    def check_disk_space(self, text: str) -> None:
        """Raise `DiskFull` if there is too little free space for the Cypher `text`."""
        _check_disk_space(self.disk, classify_query(text))

    def change_schema(self, text: str, /, **parameters: Any) -> None:
        """Run a statement that creates or drops an index or a constraint.

        Neo4j can deadlock, without detecting it, between a schema change and two threads that plan the same
        query. The statement therefore runs with a timeout, and is retried with longer ones.
        """

        def run_statement(timeout_seconds: int, session: Session) -> None:
            session.run(Query(_LANGUAGE_PREFIX + text, timeout=timeout_seconds), parameters).consume()

        self.disk.require_space(use_reserve=True)
        for timeout_seconds in _SCHEMA_TIMEOUTS_SECONDS:
            try:
                return self.run_with_retries(partial(run_statement, timeout_seconds))
            except exceptions.Neo4jError as error:
                if not re.search("TimedOut|LockClientStopped", error.code or ""):
                    raise
        raise Unavailable(
            f"Neo4j at {self._uri} did not complete a schema change in {_SCHEMA_TIMEOUTS_SECONDS[-1]} seconds."
        )

    def drop_index(self, name: str) -> None:
        """Drop the index `name` if it exists."""
        self.change_schema(load_query("indexes/drop_index"), name=name)

    def run_locked_transaction[T](
        self, catalog_name: str, operation: Callable[[CatalogTransaction], T], reserve: int = 0
    ) -> T:
        """Run `operation` in a transaction that holds the catalog's lock. Unserialized writers would deadlock.

        Args:
            catalog_name: The catalog to lock.
            operation: Runs the queries. It is called again if the transaction is retried.
            reserve: How many sequence numbers to reserve. At least one is reserved.

        Raises:
            NotFound: The catalog does not exist.
            Unavailable: Other writers held the lock until the timeout. Nothing was written.
        """
        deadline = time.monotonic() + self._writer_timeout_seconds

        def run_transaction(session: Session) -> T:
            with session.begin_transaction() as transaction:
                # A transaction timeout would also limit `operation`, which may legitimately take longer.
                try:
                    with self._liveness.enforce_deadline(session, deadline):
                        locked_transaction = CatalogTransaction(transaction, catalog_name, reserve, self.disk)
                except TimeoutError:
                    raise self._create_lock_timeout_error(catalog_name) from None
                return operation(locked_transaction)

        semaphore = self._get_writer_semaphore(catalog_name)
        if not semaphore.acquire(timeout=self._writer_timeout_seconds):
            raise self._create_lock_timeout_error(catalog_name)
        try:
            return self.run_with_retries(run_transaction, is_repeatable=True)
        finally:
            semaphore.release()

    def run_with_retries[T](
        self, operation: Callable[[Session], T], is_repeatable: bool = False, **options: Any
    ) -> T:
        """Run `operation` in a session, and retry it after transient errors.

        Args:
            operation: Runs the queries and consumes their results.
            is_repeatable: Whether `operation` only reads or uses an explicit transaction. If so, it is also retried
                after a lost connection or a failover, unless that happened during its commit.
            **options: The driver's session options.

        Raises:
            Unavailable: Neo4j is unreachable, or was unresponsive for `timeout_seconds`.
        """
        delays = iter(_RETRY_DELAYS_SECONDS)
        has_reconnected = False
        while True:
            try:
                return self._run_session(operation, options)
            except exceptions.IncompleteCommit:
                raise UnknownOutcome(
                    f"The connection to Neo4j at {self._uri} was lost during a commit. The write may be stored."
                ) from None
            except _FAILOVER_ERRORS:
                if not is_repeatable or (delay := next(delays, None)) is None:
                    raise self._create_connection_error() from None
            except exceptions.ServiceUnavailable:
                if has_reconnected or not is_repeatable:
                    raise self._create_connection_error() from None
                delay = 0
                has_reconnected = True
            except exceptions.ConnectionAcquisitionTimeoutError:
                raise self._create_connection_error() from None
            except exceptions.Neo4jError as error:
                self._raise_unless_transient(error)
                if (delay := next(delays, None)) is None:
                    raise Unavailable(
                        f"Neo4j at {self._uri} is temporarily unavailable: {error.message}"
                    ) from None
            time.sleep(delay)

    def _run_session[T](self, operation: Callable[[Session], T], options: dict[str, Any]) -> T:
        if self._liveness.is_unresponsive:
            raise self._create_connection_error()
        session = self._driver.session(database=self._database, **options)
        self._liveness.sessions[session] = time.monotonic()
        try:
            with session:
                result = operation(session)
        finally:
            del self._liveness.sessions[session]
        self._liveness.has_response = True
        return result

    def _create_connection_error(self) -> Unavailable:
        return Unavailable(f"Neo4j at {self._uri} does not respond. Check it with `edgewise status`.")

    def _create_lock_timeout_error(self, catalog_name: str) -> Unavailable:
        return Unavailable(
            f"Other writes have locked the catalog {catalog_name!r} for {self._writer_timeout_seconds:g} "
            "seconds. Try again later."
        )

    def _raise_unless_transient(self, error: exceptions.Neo4jError) -> None:
        if isinstance(error, exceptions.AuthError):
            raise InvalidInput(
                f"Neo4j at {self._uri} rejected EDGEWISE_NEO4J_USER and EDGEWISE_NEO4J_PASSWORD."
            ) from None
        if error.code == "Neo.ClientError.Database.DatabaseNotFound":
            raise Unavailable(f"Neo4j at {self._uri} has no database {self._database!r}.") from None
        if error.code == "Neo.ClientError.Transaction.Terminated":
            raise Unavailable(
                f"Neo4j at {self._uri} terminated the transaction. It may be stopping."
            ) from None
        if error.is_retryable() or error.code in _RACE_CONDITION_CODES:
            return
        if _PANIC_CODES.search(error.code or "") or (
            isinstance(error, exceptions.DatabaseError) and _PANIC_MESSAGES.search(error.message or "")
        ):
            raise DatabaseFailed(f"Neo4j at {self._uri} has failed: {error.message}") from None
        raise error


#: Runs a named query, either in its own transaction or in a locked one.
type QueryRunner = GraphStore | CatalogTransaction
