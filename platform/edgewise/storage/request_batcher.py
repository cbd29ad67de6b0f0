"""Combines concurrent requests for the same kind of query into one call."""

from collections.abc import Callable
from threading import Lock


class _Batch[Request, Result]:
    result: Result
    error: BaseException | None = None

    def __init__(self) -> None:
        self.requests: list[Request] = []
        #: Held until `result` or `error` is set.
        self.completion_lock = Lock()
        self.completion_lock.acquire()


class RequestBatcher[Request, Result]:
    """Processes a single request at once, and those that arrive during a call together in the next call.

    Args:
        process_batch: Receives a function that closes the batch and returns its requests. Requests can join
            until that function is first called, so no caller gets an older result than it would without batching.
    """

    def __init__(self, process_batch: Callable[[Callable[[], list[Request]]], Result]) -> None:
        self._process_batch = process_batch
        self._open_batch: _Batch[Request, Result] = _Batch()
        self._open_batch_lock = Lock()
        self._processing_lock = Lock()

    def __call__(self, request: Request) -> tuple[Result, int]:
        """Return the result of the batch that includes `request`, and the index of `request` in that batch."""
        with self._open_batch_lock:
            batch = self._open_batch
            request_index = len(batch.requests)
            batch.requests.append(request)
        if request_index == 0:
            self._run_batch(batch)
        else:
            with batch.completion_lock:
                pass
        if batch.error is not None:
            raise batch.error
        return batch.result, request_index

    def _run_batch(self, batch: _Batch[Request, Result]) -> None:
        def close_batch() -> list[Request]:
            with self._open_batch_lock:
                if self._open_batch is batch:
                    self._open_batch = _Batch()
            return batch.requests

        with self._processing_lock:
            try:
                batch.result = self._process_batch(close_batch)
            except BaseException as error:
                batch.error = error
            close_batch()
        batch.completion_lock.release()
