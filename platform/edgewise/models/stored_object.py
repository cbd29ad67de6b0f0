"""The intermediate form of deserialized weights, on which migrations operate."""

from typing import Any, NamedTuple


class StoredObject(NamedTuple):
    """A serialized dataclass before instantiation.

    Attributes:
        kind: Its key in `serialization.CLASS_PATHS`, or the kind of a blend component.
        fields: Its field values: arrays, CSR matrices, JSON values, stored objects or dicts of stored objects.
    """

    kind: str
    fields: dict[str, Any]
