"""The mapping between external ids and array indices."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from edgewise.data.arrays import IndexArray


class Vocabulary:
    """An immutable sequence of distinct ids, with lookup of an id's index."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.ids = ids

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, key: str) -> bool:
        return key in self.index_by_id

    @cached_property
    def index_by_id(self) -> dict[str, int]:
        """The index of each id, built on first use."""
        return {key: index for index, key in enumerate(self.ids)}

    def get_indices(self, ids: Iterable[str]) -> IndexArray:
        """Return the indices of `ids` in their order, skipping unknown ids."""
        return np.array([index for index in map(self.index_by_id.get, ids) if index is not None], np.int32)

    def with_ids(self, ids: Iterable[str]) -> Vocabulary:
        """Return a vocabulary with the unknown `ids` appended, or this one if there are none."""
        new_ids = list(dict.fromkeys(key for key in ids if key not in self))
        if not new_ids:
            return self
        extended = Vocabulary([*self.ids, *new_ids])
        # Copying the mapping is much faster than rebuilding it.
        extended.index_by_id = self.index_by_id | {key: index for index, key in enumerate(new_ids, len(self))}
        return extended
