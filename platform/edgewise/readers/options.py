"""Options that control how the sources of one load are read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from edgewise.errors import InvalidInput
from edgewise.readers.rejects import RejectLog

type DecimalMark = Literal["point", "comma"]
type DateOrder = Literal["dmy", "mdy", "ymd"]

_DEFAULT_ENCODING = "utf-8"
_ESTIMATED_CHARS_PER_ROW = 64


@dataclass(frozen=True, eq=False)
class Options:
    """The options of one load.

    Attributes:
        zone: The time zone of timestamps that have no UTC offset.
        columns: The two sides of each `--map`: a field and a column, in either order.
        sheet: The name or 1-based number of a worksheet. None selects the one that has the required columns.
        encoding: The encoding of text files.
        date_order: The order of the components of numeric dates. None infers it for each column.
        decimal: The decimal mark. None infers it for each column.
        rejects: If set, invalid rows are recorded here and skipped instead of raising an error.
        chunk_size: The approximate number of characters to process at a time.
        resolved_columns: Output. Reading adds the field-to-column mapping of each source, keyed by source name.
    """

    zone: str = "UTC"
    columns: Sequence[tuple[str, str]] = ()
    sheet: str | None = None
    encoding: str = _DEFAULT_ENCODING
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    rejects: RejectLog | None = None
    chunk_size: int = 4 * 2**20
    resolved_columns: dict[str, dict[str, str]] = field(default_factory=dict)

    @classmethod
    def from_arguments(cls, zone: str, skip: bool = False, **options: Any) -> Self:
        """Create options from keyword arguments.

        Saved sources store the keywords `skip`, `columns`, `date_order` and `decimal` in `Source.reading`, so
        renaming one requires a migration.

        Args:
            zone: The time zone of timestamps that have no UTC offset.
            skip: Whether to skip invalid rows and record them in a new `RejectLog`.
            **options: Other attributes of this class.
        """
        return cls(zone, rejects=RejectLog() if skip else None, **options)

    @property
    def command_line_arguments(self) -> list[str]:
        """The equivalent command-line arguments, without the time zone, which the catalog stores."""
        flag_values = [
            *(("--map", "=".join(mapping)) for mapping in self.columns),
            ("--sheet", self.sheet),
            ("--encoding", None if self.encoding == _DEFAULT_ENCODING else self.encoding),
            ("--date-order", self.date_order),
            ("--decimal", self.decimal),
        ]
        arguments = []
        for flag, value in flag_values:
            if value:
                arguments += [flag, value]
        if self.rejects is not None:
            arguments.append("--skip-bad-rows")
        return arguments

    @property
    def chunk_row_count(self) -> int:
        """The number of rows per chunk, for sources that are not read as text."""
        return max(1, self.chunk_size // _ESTIMATED_CHARS_PER_ROW)

    def validate_names(self) -> None:
        """Raise `InvalidInput` if `zone` or `encoding` is not a known name."""
        try:
            ZoneInfo(self.zone)
        except KeyError, ValueError, OSError:
            raise InvalidInput(
                f"Unknown time zone {self.zone!r}; use a name such as Europe/Berlin."
            ) from None
        try:
            "a".encode(self.encoding)
        except LookupError:
            raise InvalidInput(f"Unknown encoding {self.encoding!r}; use a name such as cp1252.") from None
