"""The top-weighted neighbors of each node in a transition graph."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from edgewise.data import BoolArray, IndexArray
from edgewise.models.news.padding import build_length_mask, compact_indices, pad_sequences


@dataclass(frozen=True, eq=False)
class NeighborTree:
    """The multi-hop neighborhood of some root nodes.

    Attributes:
        levels: Level 0 holds the roots. Each further level holds the distinct neighbors of the previous one.
        edges: For each level but the last, two `(level_size, max_neighbor_count)` arrays: the positions of
            each node's neighbors in the next level, and a mask that is false at padding.
    """

    levels: list[IndexArray]
    edges: list[tuple[IndexArray, BoolArray]]


@dataclass(frozen=True, eq=False)
class NeighborTable:
    """A fixed-width adjacency list. A node whose index is beyond the table has no neighbors.

    Attributes:
        neighbor_indices: `(node_count, max_neighbor_count)`, in descending order of weight, right-padded.
        neighbor_counts: `(node_count,)`.
    """

    neighbor_indices: IndexArray
    neighbor_counts: IndexArray

    @classmethod
    def from_weights(cls, weights: csr_array, max_neighbor_count: int) -> NeighborTable:
        """Keep the highest weights of each row. Ties go to the lower index, which is the lower id."""
        edges = weights.tocoo()
        order = np.lexsort((edges.col, -edges.data, edges.row))
        sources = edges.row[order]
        targets = edges.col[order]
        ranks = np.arange(len(sources)) - np.searchsorted(sources, sources)
        is_kept = ranks < max_neighbor_count
        node_count = weights.shape[0]
        neighbor_indices = np.zeros((node_count, max_neighbor_count), np.int32)
        neighbor_indices[sources[is_kept], ranks[is_kept]] = targets[is_kept]
        return cls(neighbor_indices, np.bincount(sources[is_kept], minlength=node_count).astype(np.int32))

    def get_neighbors(self, node_indices: IndexArray) -> tuple[IndexArray, BoolArray]:
        """Return the neighbors and their padding mask, both `(*node_indices.shape, max_neighbor_count)`."""
        node_count, max_neighbor_count = self.neighbor_indices.shape
        is_known = node_indices < node_count
        node_indices = node_indices * is_known
        mask = build_length_mask(self.neighbor_counts[node_indices] * is_known, max_neighbor_count)
        return self.neighbor_indices[node_indices], mask

    def build_tree(self, root_indices: IndexArray, hop_count: int) -> NeighborTree:
        """Expand `root_indices` by `hop_count` hops."""
        levels = [root_indices]
        edges = []
        for _ in range(hop_count):
            neighbor_indices, mask = self.get_neighbors(levels[-1])
            next_level, positions = compact_indices(neighbor_indices * mask)
            levels.append(next_level)
            edges.append((positions, mask))
        return NeighborTree(levels, edges)

    def replace_neighbors(self, neighbors_by_node: Mapping[int, IndexArray]) -> NeighborTable:
        """Return a table in which the given nodes have these neighbors. It grows to include new nodes."""
        if not neighbors_by_node:
            return self
        node_count, max_neighbor_count = self.neighbor_indices.shape
        new_node_count = max(0, max(neighbors_by_node) + 1 - node_count)
        neighbor_indices = np.pad(self.neighbor_indices, ((0, new_node_count), (0, 0)))
        neighbor_counts = np.pad(self.neighbor_counts, (0, new_node_count))
        nodes = list(neighbors_by_node)
        truncated_neighbors = [neighbors[:max_neighbor_count] for neighbors in neighbors_by_node.values()]
        neighbor_indices[nodes], neighbor_counts[nodes] = pad_sequences(
            truncated_neighbors, max_neighbor_count
        )
        return NeighborTable(neighbor_indices, neighbor_counts)
