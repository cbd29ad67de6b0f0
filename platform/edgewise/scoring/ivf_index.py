"""An inverted file (IVF) index: items are clustered, and a search scans only the nearest clusters."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse import csr_array

from edgewise.data import (
    FloatArray,
    IndexArray,
    create_empty_indices,
    find_unique_indices,
    locate_row_entries,
)

#: Recall falls with the rank, so exact scores are used beyond about this rank.
MAX_RANKING_DEPTH = 250
#: The number of candidates that a search scans for each item that it ranks.
CANDIDATE_OVERSAMPLING = 4
#: The number of query vectors that are multiplied with the centroids at a time.
_QUERY_BLOCK_SIZE = 1024
#: The number of similar queries that share their candidates.
_QUERY_GROUP_SIZE = 32


@dataclass(frozen=True, eq=False)
class IvfIndex:
    """An approximate nearest-neighbor index of unit vectors.

    Attributes:
        centroids: The `(cluster_count, dimension)` cluster centers.
        members: The `(cluster_count, item_count)` membership matrix.
        probe_count: The number of nearest clusters that a search scans.
        unindexed_items: The items whose vectors were added or changed after clustering. Every search scans them.
    """

    centroids: FloatArray
    members: csr_array
    probe_count: int
    unindexed_items: IndexArray = field(default_factory=create_empty_indices)

    def find_candidates(self, vector: FloatArray) -> IndexArray:
        """Return the sorted indices of the items that a search for `vector` scans."""
        return self._get_cluster_items(self._select_clusters(self.centroids @ vector))

    def iterate_query_groups(self, vectors: FloatArray) -> Iterator[tuple[np.ndarray, IndexArray]]:
        """Group similar query vectors, so that each group can be scored with one matrix product.

        Yields:
            The group's indices into `vectors`, and the sorted union of its candidates.
        """
        nearest_blocks = []
        probed_blocks = []
        for start in range(0, len(vectors), _QUERY_BLOCK_SIZE):
            similarities = vectors[start : start + _QUERY_BLOCK_SIZE] @ self.centroids.T
            nearest_blocks.append(similarities.argmax(axis=1))
            probed_blocks.append(self._select_clusters(similarities))
        probed_clusters = np.concatenate(probed_blocks)
        order = np.concatenate(nearest_blocks).argsort(kind="stable")
        for start in range(0, len(order), _QUERY_GROUP_SIZE):
            group = order[start : start + _QUERY_GROUP_SIZE]
            yield group, self._get_cluster_items(find_unique_indices(probed_clusters[group].ravel()))

    def compute_ranking_depth(
        self, candidate_indices: IndexArray, excluded_count: int | np.ndarray
    ) -> np.ndarray:
        """Return how many of the top candidates are reliable, if the caller drops `excluded_count` of them."""
        indexed_count = max(len(candidate_indices) - len(self.unindexed_items), 0)
        return np.minimum(MAX_RANKING_DEPTH + excluded_count, indexed_count // CANDIDATE_OVERSAMPLING)

    def with_unindexed_items(self, item_indices: IndexArray) -> IvfIndex:
        """Return a copy whose searches also scan `item_indices`."""
        unindexed_items = find_unique_indices(np.concatenate([self.unindexed_items, item_indices]))
        return replace(self, unindexed_items=unindexed_items)

    def _select_clusters(self, similarities: FloatArray) -> IndexArray:
        return np.argpartition(similarities, -self.probe_count)[..., -self.probe_count :].astype(np.int32)

    def _get_cluster_items(self, cluster_indices: IndexArray) -> IndexArray:
        _, entry_indices = locate_row_entries(self.members, cluster_indices)
        item_indices = np.concatenate(
            [self.members.indices[entry_indices], self.unindexed_items], dtype=np.int32
        )
        return find_unique_indices(item_indices)
