"""Applies a write request at most once for each `Idempotency-Key`.

The key is recorded in the transaction of the write. Keys and requests are stored only as salted digests.
"""

import json
from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from edgewise.errors import InvalidInput
from edgewise.schemas.catalog_settings import SECONDS_PER_DAY
from edgewise.storage.batches import DELETE_BATCH_SIZE
from edgewise.storage.connection import CatalogTransaction, GraphStore

RETENTION_SECONDS = SECONDS_PER_DAY

#: The JSON body of a response.
type Result = dict[str, Any]


class KeyedRequest(NamedTuple):
    """An `Idempotency-Key` value and the serialized content of the request that carries it."""

    key: str
    content: str


def apply_once(
    transaction: CatalogTransaction,
    requests: Sequence[KeyedRequest | None],
    apply_requests: Callable[[list[int]], list[Result]],
) -> list[Result | InvalidInput]:
    """Apply the requests whose keys are not recorded yet, and record their results.

    Args:
        transaction: The catalog's write transaction.
        requests: The requests that share the transaction; None for one without a key.
        apply_requests: Applies the requests at the given indices, and returns a JSON-serializable result for each.

    Returns:
        For each request: its result, the recorded result of its key, or an error if the key was recorded with
        different content. The error is returned, not raised, so that the other requests still commit.
    """
    salt = transaction.catalog_properties["salt"]
    digests = {
        index: [sha256(f"{salt}{text}".encode()).hexdigest() for text in request]
        for index, request in enumerate(requests)
        if request is not None
    }
    recorded: dict[str, tuple[str, Result]] = {}
    if digests:
        key_digests = [key for key, _ in digests.values()]
        stored_records = transaction.run("registry/idempotency/find_idempotency_keys", ids=key_digests)
        for key, content, result in stored_records:
            recorded[key] = content, json.loads(result)
    first_indices = {key: index for index, (key, _) in reversed(digests.items()) if key not in recorded}
    new_indices = [
        index
        for index in range(len(requests))
        if index not in digests or first_indices.get(digests[index][0]) == index
    ]
    new_results = dict(zip(new_indices, apply_requests(new_indices) if new_indices else [], strict=True))
    if first_indices:
        records = [(*digests[index], json.dumps(new_results[index])) for index in first_indices.values()]
        transaction.run("registry/idempotency/record_idempotency_keys", records=records)
        recorded |= {key: (digests[index][1], new_results[index]) for key, index in first_indices.items()}

    def get_result(index: int) -> Result | InvalidInput:
        if index in new_results:
            return new_results[index]
        key, content = digests[index]
        recorded_content, result = recorded[key]
        if content == recorded_content:
            return result
        return InvalidInput(
            "This Idempotency-Key was already used for a different request body in this catalog. "
            "Nothing was stored. Use a new key for each request, and the same key only for its retries."
        )

    return [get_result(index) for index in range(len(requests))]


def delete_expired_keys(store: GraphStore) -> None:
    """Delete the keys of all catalogs that are older than `RETENTION_SECONDS`."""
    deleted_count = DELETE_BATCH_SIZE
    while deleted_count == DELETE_BATCH_SIZE:
        ((deleted_count,),) = store.run(
            "registry/idempotency/expire_idempotency_keys", seconds=RETENTION_SECONDS, limit=DELETE_BATCH_SIZE
        )
