"""Exceptions for failures that a user can fix. The CLI prints the message; the API returns it with `status`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class EdgewiseError(Exception):
    """Base class. The message names the cause and, if there is one, the fix.

    Attributes:
        status: The HTTP status code of the API's error response.
    """

    status = 500


class InvalidInput(EdgewiseError):
    """An argument, setting, request or input file is invalid."""

    status = 422


class Unauthorized(EdgewiseError):
    """The API key is missing, unknown or revoked."""

    status = 401


class Forbidden(EdgewiseError):
    """The API key or the endpoint does not permit the operation."""

    status = 403


class NotFound(EdgewiseError):
    """The requested resource does not exist."""

    status = 404


class Conflict(EdgewiseError):
    """The request is valid, but conflicts with the current state of the catalog or stack."""

    status = 409


class TooManyRequests(EdgewiseError):
    """A rate or concurrency limit was exceeded. The request was not processed."""

    status = 429


class Unavailable(EdgewiseError):
    """Neo4j, the broker, the API or a download server is unavailable."""

    status = 503


class DiskFull(Unavailable):
    """A write was rejected, because Neo4j's disk has too little free space."""


class DatabaseFailed(Unavailable):
    """Neo4j responds, but cannot run transactions until it is restarted."""


class UnknownOutcome(Unavailable):
    """The connection was lost during a commit, so the write may or may not be stored."""


class Unsuited(EdgewiseError):
    """A model cannot be trained on this catalog, for example without citations or in an unsupported language."""

    status = 409


class JobFailed(EdgewiseError):
    """The awaited job failed or was cancelled."""


class JobTimeout(EdgewiseError, TimeoutError):
    """Waiting for a job timed out. The job continues to run."""


class Diverged(EdgewiseError):
    """Training produced NaN or infinite values."""


def format_validation_error(error: ValidationError, max_count: int = 5) -> str:
    """Format the first `max_count` Pydantic errors as one line. Input values are omitted: they may be secrets."""
    descriptions = []
    for details in error.errors()[:max_count]:
        field_path = ".".join(map(str, details["loc"]))
        message = details["msg"].removeprefix("Value error, ")
        descriptions.append(f"{field_path}: {message}" if field_path else message)
    return "; ".join(descriptions)
