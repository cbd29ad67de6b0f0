"""Structured logging: one JSON object per line on standard error.

Log records must not contain API keys, user ids or query strings.
"""

import logging
import os
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_json

_STDERR_DESCRIPTOR = 2


def write_log(level: str, message: str, **fields: Any) -> None:
    """Write a log record with additional `fields`. I/O errors are ignored, so a full disk fails no request."""
    record = {"time": datetime.now(UTC), "level": level, "message": message, **fields}
    # A single system call keeps the records of concurrent processes from interleaving.
    with suppress(OSError, ValueError):
        os.write(_STDERR_DESCRIPTOR, to_json(record, fallback=str) + b"\n")


class _JsonLogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        fields = {"logger": record.name}
        if record.exc_info:
            fields["exception"] = logging.Formatter().formatException(record.exc_info)
        write_log(record.levelname.lower(), record.getMessage(), **fields)


def configure_logging(**_signal_arguments: object) -> None:
    """Route the `logging` and `warnings` modules through `write_log`. Usable as a Celery signal handler."""
    logging.basicConfig(handlers=[_JsonLogHandler()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
