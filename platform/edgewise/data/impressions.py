"""Impression logs: the item lists that users were shown, with their clicks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from edgewise.data.arrays import BoolArray, IndexArray, TimestampArray, create_empty_indices
from edgewise.data.vocabulary import Vocabulary

#: The task type "impressions" requires more impressions than this, or than one per `EVENTS_PER_IMPRESSION` events.
MIN_IMPRESSIONS = 500
EVENTS_PER_IMPRESSION = 100


@dataclass(frozen=True, eq=False)
class Impressions:
    """Impressions in CSR layout, sorted by time. Each click is also an interaction at the impression's time.

    Attributes:
        user_indices: (impression_count,), indices into the dataset's `interactions.users`.
        times: (impression_count,).
        offsets: (impression_count + 1,). Impression n has the entries `offsets[n]:offsets[n + 1]`.
        item_indices: (entry_count,), the shown items.
        clicked: (entry_count,).
    """

    user_indices: IndexArray = field(default_factory=create_empty_indices)
    times: TimestampArray = field(default_factory=lambda: np.empty(0))
    offsets: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))
    item_indices: IndexArray = field(default_factory=create_empty_indices)
    clicked: BoolArray = field(default_factory=lambda: np.empty(0, bool))

    @classmethod
    def from_records(
        cls, records: Sequence[tuple[float, int, Sequence[str], Sequence[str]]], items: Vocabulary
    ) -> Impressions:
        """Build impressions from records, dropping repeated item ids and those that `items` lacks.

        Args:
            records: (timestamp, user index, shown item ids, clicked item ids), sorted by timestamp.
            items: The item vocabulary.
        """
        shown_lists = []
        clicked: list[bool] = []
        for _, _, shown_ids, clicked_ids in records:
            known_ids = [item_id for item_id in dict.fromkeys(shown_ids) if item_id in items]
            shown_lists.append(known_ids)
            clicked += [item_id in clicked_ids for item_id in known_ids]
        return cls(
            user_indices=np.array([user_index for _, user_index, _, _ in records], np.int32),
            times=np.array([timestamp for timestamp, _, _, _ in records], np.float64),
            offsets=np.cumsum([0, *map(len, shown_lists)]),
            item_indices=items.get_indices(chain.from_iterable(shown_lists)),
            clicked=np.array(clicked, bool),
        )

    def __len__(self) -> int:
        return len(self.user_indices)

    @property
    def sizes(self) -> np.ndarray:
        """The number of items in each impression, shape (impression_count,)."""
        return np.diff(self.offsets)

    @property
    def group_indices(self) -> np.ndarray:
        """The impression index of each entry, shape (entry_count,)."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def click_counts(self) -> np.ndarray:
        """The number of clicks in each impression, shape (impression_count,)."""
        return np.bincount(self.group_indices, self.clicked, len(self))

    def select(self, mask: BoolArray) -> Impressions:
        """Return the impressions for which `mask`, of shape (impression_count,), is true."""
        entry_mask = np.repeat(mask, self.sizes)
        return Impressions(
            user_indices=self.user_indices[mask],
            times=self.times[mask],
            offsets=np.r_[0, self.sizes[mask].cumsum()],
            item_indices=self.item_indices[entry_mask],
            clicked=self.clicked[entry_mask],
        )
