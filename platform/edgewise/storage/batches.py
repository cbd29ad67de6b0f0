"""Splits large writes into batches, so that each transaction holds the catalog's lock only briefly."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import methodcaller
from typing import Any

from edgewise.storage.connection import CatalogTransaction, GraphStore

#: Called with the name of the current stage and its completed fraction.
type ProgressCallback = Callable[[str, float], None]

#: Rows in one transaction. Other writers to the catalog wait for it, so it should take well under a second.
BATCH_SIZE = 2000
#: The `$limit` of a query that deletes or updates elements without receiving them as parameters.
DELETE_BATCH_SIZE = 5 * BATCH_SIZE
#: The maximum number of nodes that a writer caches between batches, at about 250 bytes each.
_MAX_CACHED_NODES = 3_000_000


class WriteCacheGuard:
    """Tracks whether the nodes that a writer cached in earlier transactions are still valid.

    They are valid if no other transaction has reserved a sequence number since the writer's last one committed.
    """

    def __init__(self) -> None:
        self._last_sequence_number: int | None = None

    def begin_batch(self, transaction: CatalogTransaction, cached_count: int) -> bool:
        """Return whether a cache of `cached_count` nodes may be kept. A failed batch invalidates the cache."""
        is_consecutive = transaction.sequence_number - 1 == self._last_sequence_number
        self._last_sequence_number = None
        return is_consecutive and cached_count <= _MAX_CACHED_NODES

    def end_batch(self, transaction: CatalogTransaction) -> None:
        """Record the last sequence number that `transaction` has reserved."""
        self._last_sequence_number = transaction.catalog_properties["seq"]


def split_batches[T](rows: Sequence[T], size: int = BATCH_SIZE) -> Iterator[Sequence[T]]:
    """Return consecutive slices of `rows` with at most `size` elements each."""
    return (rows[start : start + size] for start in range(0, len(rows), size))


def prefetch_batches[T](batches: Iterator[T]) -> Iterator[T]:
    """Yield `batches`, computing the next one in a thread while the caller writes the current one.

    A batch must not be None.
    """
    with ThreadPoolExecutor(1) as executor:
        next_batch = executor.submit(next, batches, None)
        while (batch := next_batch.result()) is not None:
            next_batch = executor.submit(next, batches, None)
            yield batch


def run_until_exhausted(store: GraphStore, catalog_name: str, query_name: str, **parameters: Any) -> None:
    """Repeat a query that takes `$limit`, in one locked transaction each time, until its `count` column is 0."""

    def run_batch(transaction: CatalogTransaction) -> int:
        return transaction.run(query_name, limit=DELETE_BATCH_SIZE, **parameters)[0]["count"]

    while store.run_locked_transaction(catalog_name, run_batch):
        pass


def run_in_batches(
    store: GraphStore,
    catalog_name: str,
    query_name: str,
    ids: Sequence[str],
    parameter_name: str = "ids",
    **parameters: Any,
) -> None:
    """Run a query in one locked transaction for each batch of `ids`, which it receives as `parameter_name`."""
    for batch in split_batches(ids):
        batch_parameters = parameters | {parameter_name: batch}
        store.run_locked_transaction(catalog_name, methodcaller("run", query_name, **batch_parameters))
