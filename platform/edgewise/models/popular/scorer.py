"""The non-personalized popularity baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgewise.data import FloatArray, IndexArray
from edgewise.scoring.scorer import Scorer, UserQuery


@dataclass(frozen=True, eq=False)
class PopularityScorer(Scorer):
    """Scores items by `counts`, of shape (item_count,), for every query."""

    counts: FloatArray

    def score(self, queries: Sequence[UserQuery], candidate_indices: IndexArray | None = None) -> FloatArray:
        """Return the counts of the candidates, shape (query_count, candidate_count)."""
        counts = self.counts if candidate_indices is None else self.counts[candidate_indices]
        return np.tile(counts, (len(queries), 1))
