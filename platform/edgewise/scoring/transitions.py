"""The interface of a scorer that uses the transition graphs, which keep changing after training."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from edgewise.data import IndexArray
from edgewise.scoring.vector_scorer import ContentScorer

#: The number of highest-weight neighbors per node that a scorer receives.
NEIGHBOR_COUNT = 16


@dataclass(frozen=True, eq=False)
class TransitionScorer(ContentScorer):
    """A scorer with the `transitions` capability."""

    @abstractmethod
    def with_neighbors(
        self, item_neighbors: Mapping[int, IndexArray], entity_neighbors: Mapping[str, Sequence[str]]
    ) -> Self:
        """Return a copy in which the given nodes have new neighbors, ordered by descending weight, then by id.

        Args:
            item_neighbors: For an item index, the indices of the items that users read before it.
            entity_neighbors: For an entity id, the ids of the adjacent entities. Their weight is the sum of the
                transition counts in both directions.
        """
