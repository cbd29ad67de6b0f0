"""Timestamped item events without user identities, from which click rates and trends are computed."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from edgewise.data.arrays import IndexArray, TimestampArray


@dataclass(frozen=True, eq=False)
class Activity:
    """Item events in any order, as parallel arrays of shape (event_count,).

    Attributes:
        kinds: `INTERACTED` for a positive event, `SHOWN` for an appearance in an impression, or `PUBLISHED`
            for the publication of the item. A click in an impression has one entry of each of the first two.
    """

    INTERACTED: ClassVar[int] = 0
    SHOWN: ClassVar[int] = 1
    PUBLISHED: ClassVar[int] = 2

    item_indices: IndexArray
    times: TimestampArray
    kinds: np.ndarray

    def __len__(self) -> int:
        return len(self.item_indices)

    def select(self, selection: np.ndarray | slice) -> Activity:
        """Return the events that a mask, an index array or a slice selects."""
        return Activity(self.item_indices[selection], self.times[selection], self.kinds[selection])
