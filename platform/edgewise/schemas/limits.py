"""Item field names, and the size limits that input files, API requests and the API server share."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

MAX_ID_BYTES = 1024
MAX_TEXT_CHARS = 1_000_000
MAX_ATTRIBUTES = 200
MAX_K = 1000
MAX_OFFSET = 10_000
MAX_BATCH_SIZE = 10_000
MAX_BODY_BYTES = 32 * 2**20
#: A timestamp further in the future indicates a wrong clock or unit, and would expire the whole catalog.
MAX_FUTURE_OFFSET = timedelta(days=2)

#: Threads of one API process that run route handlers concurrently.
API_THREADS = 128
#: Requests in progress in one API process, including those that wait for their body or for a handler thread.
API_REQUEST_LIMIT = 448
#: Requests per minute for one API key.
DEFAULT_RATE_LIMIT = 60_000

DEFAULT_EVENT_TYPE = "click"
CATALOG_NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$"

#: The built-in item fields. Any other field is an attribute.
TEXT_FIELDS = ("title", "text")
LIST_FIELDS = ("categories", "authors", "aliases")
TIME_FIELDS = ("published_at", "expires_at")
ITEM_FIELDS = ("id", *TEXT_FIELDS, *LIST_FIELDS, *TIME_FIELDS, "hidden")

_RESERVED_PROPERTY_PATTERN = re.compile(r"catalog|placeholder|entities|ew_.*", re.DOTALL)


def is_reserved_property(name: str) -> bool:
    """Return whether `name` is an internal item property, which an attribute must not use."""
    return _RESERVED_PROPERTY_PATTERN.fullmatch(name) is not None


def convert_to_utc(timestamp: datetime, default_zone: tzinfo) -> datetime:
    """Convert `timestamp` to UTC, interpreting a naive value in `default_zone`."""
    if timestamp.tzinfo is None:
        timestamp = timestamp.replace(tzinfo=default_zone)
    return timestamp.astimezone(UTC)
