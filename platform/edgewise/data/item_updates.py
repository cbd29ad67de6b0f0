"""The changes to items that a published model version applies on top of its weights."""

from collections.abc import Sequence
from typing import NamedTuple

from edgewise.data.arrays import FloatArray


class ItemUpdate(NamedTuple):
    """An item that was added or changed after training.

    Attributes:
        id: The item id.
        has_item_record: False for a placeholder.
        vector: The item's embedding, of shape `(dimension,)`, or None if the model cannot encode the item.
        published: The publication time in seconds since the epoch, if it is known.
    """

    id: str
    has_item_record: bool
    vector: Sequence[float] | FloatArray | None
    published: float | None = None
