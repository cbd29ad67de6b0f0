"""Runs user-supplied Cypher in subprocesses with a memory limit, since a single row can be arbitrarily large."""

import os
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from multiprocessing import get_context, parent_process
from threading import Lock, Thread
from typing import Any

from pydantic_core import to_json

from edgewise.config.settings import Settings
from edgewise.errors import InvalidInput
from edgewise.storage.connection import GraphStore
from edgewise.storage.user_queries import read_only

MAX_RESULT_BYTES = 32 * 2**20
_MAX_MEMORY_BYTES = 768 * 2**20
_PROCESS_COUNT = 2
_RESULT_TOO_LARGE_MESSAGE = (
    f"The query result exceeds {MAX_RESULT_BYTES >> 20} MiB. Return fewer rows or properties."
)


class CypherSandbox:
    """A pool of query processes that starts on first use, and is replaced when one runs out of memory."""

    def __init__(self, settings: Settings) -> None:
        self._settings_json = settings.model_dump_json(exclude={"connections"})
        self._lock = Lock()
        self._pool: ProcessPoolExecutor | None = None

    def run_query(self, query: str, parameters: dict[str, Any]) -> bytes:
        """Run a read-only query or recipe, and return its result as JSON.

        Raises:
            InvalidInput: The query is invalid, or its result is too large.
            Forbidden: The query is not read-only.
        """
        with self._lock:
            if self._pool is None:
                self._pool = ProcessPoolExecutor(_PROCESS_COUNT, get_context("spawn"), _initialize_process)
            pool = self._pool
        try:
            return pool.submit(_run_and_serialize, self._settings_json, query, parameters).result()
        except BrokenProcessPool, MemoryError:
            with self._lock:
                self._pool = None
            pool.shutdown(wait=False)
            raise InvalidInput(_RESULT_TOO_LARGE_MESSAGE) from None


def _initialize_process() -> None:
    Thread(target=_exit_with_parent, daemon=True).start()
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))


def _exit_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(0)


@cache
def _get_store(settings_json: str) -> GraphStore:
    return GraphStore(Settings.model_validate_json(settings_json))


def _run_and_serialize(settings_json: str, query: str, parameters: dict[str, Any]) -> bytes:
    result = read_only.run_read_only_query(_get_store(settings_json), query, parameters)
    result_json = to_json(result, inf_nan_mode="null")
    if len(result_json) > MAX_RESULT_BYTES:
        raise InvalidInput(_RESULT_TOO_LARGE_MESSAGE)
    return result_json
