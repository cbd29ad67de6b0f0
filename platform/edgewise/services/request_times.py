"""Converts and validates the timestamps of one request."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from edgewise.errors import InvalidInput, NotFound
from edgewise.schemas.limits import MAX_FUTURE_OFFSET, convert_to_utc
from edgewise.serving.context import ServingContext

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class TimestampConverter:
    """Interprets naive timestamps in a catalog's time zone, which it fetches only when one occurs."""

    def __init__(self, context: ServingContext, catalog_name: str) -> None:
        self._context = context
        self._catalog_name = catalog_name
        self._arrival_time = datetime.now(UTC)

    @cached_property
    def _time_zone(self) -> ZoneInfo:
        with suppress(NotFound):
            return ZoneInfo(self._context.get_catalog(self._catalog_name).time_zone)
        return ZoneInfo("UTC")

    def convert_to_utc(self, timestamp: datetime) -> datetime:
        """Convert any timestamp to UTC.

        Raises:
            InvalidInput: The result is out of range.
        """
        try:
            return convert_to_utc(timestamp, timestamp.tzinfo or self._time_zone)
        except OverflowError:
            raise InvalidInput(
                f"The timestamp {timestamp.isoformat()} is outside the years 1 to 9999 in UTC."
            ) from None

    def convert_past_timestamp(self, timestamp: datetime, field_name: str) -> datetime:
        """Convert a timestamp that must not be in the future to UTC.

        Raises:
            InvalidInput: It is more than `MAX_FUTURE_OFFSET` after the request's arrival.
        """
        timestamp = self.convert_to_utc(timestamp)
        if timestamp > self._arrival_time + MAX_FUTURE_OFFSET:
            raise InvalidInput(
                f"{field_name}: {timestamp.isoformat()} is in the future. Check the clock and the unit."
            )
        return timestamp

    def convert_row_timestamp(self, timestamp: datetime | None, list_name: str, index: int) -> int:
        """Return the Unix time in microseconds of the row at `index` of the request's list `list_name`.

        A row without a timestamp gets the arrival time plus `index` microseconds, which keeps equal rows distinct
        and ordered.
        """
        if timestamp is None:
            timestamp = self._arrival_time + index * _MICROSECOND
        else:
            timestamp = self.convert_past_timestamp(timestamp, f"{list_name}.{index}.at")
        return (timestamp - _EPOCH) // _MICROSECOND
