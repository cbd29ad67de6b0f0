"""The citation graph, indexed in both directions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from edgewise.data import FloatArray, IndexArray, locate_row_entries
from edgewise.scoring.scorer import ScoredItems

#: The number of links per paper and direction that one hop follows.
MAX_LINKS_PER_HOP = 200
#: The number of papers from which a hop starts.
MAX_FRONTIER_SIZE = 60


@dataclass(frozen=True, eq=False)
class CitationGraph:
    """Adjacency matrices of shape `(item_count, item_count)`.

    Attributes:
        references: A row has the papers that its paper cites.
        citations: A row has the papers that cite its paper.
    """

    references: csr_array
    citations: csr_array

    @cached_property
    def degrees(self) -> FloatArray:
        """The `(2, item_count)` numbers of references and of citations."""
        return np.array([np.diff(self.references.indptr), np.diff(self.citations.indptr)], np.float32)

    @cached_property
    def link_counts(self) -> FloatArray:
        """The `(item_count,)` numbers of references plus citations."""
        return self.degrees.sum(axis=0)

    def get_links(
        self, item_indices: IndexArray, max_count: int | None = MAX_LINKS_PER_HOP
    ) -> list[tuple[np.ndarray, IndexArray]]:
        """Return up to `max_count` references and as many citations of each paper.

        Returns:
            For references and for citations: each link's position in `item_indices`, and the linked paper.
        """
        links = []
        for matrix in (self.references, self.citations):
            positions, entries = locate_row_entries(matrix, item_indices, max_count)
            links.append((positions, matrix.indices[entries]))
        return links

    def propagate_weights(self, item_indices: IndexArray, weights: np.ndarray) -> list[ScoredItems]:
        """Return the papers' references and their citations, each with the weight of the paper that links it."""
        return [(targets, weights[positions]) for positions, targets in self.get_links(item_indices)]

    def damp_weights(self, item_indices: IndexArray, weights: np.ndarray) -> np.ndarray:
        """Divide each paper's weight by the square root of its degree, so that hubs count less."""
        damped: np.ndarray = weights / np.sqrt(self.link_counts[item_indices] + 1)
        return damped

    def propagate_damped_weights(self, item_indices: IndexArray, weights: np.ndarray) -> list[ScoredItems]:
        """Apply `damp_weights`, then `propagate_weights`."""
        return self.propagate_weights(item_indices, self.damp_weights(item_indices, weights))
