"""The user-item graph: mean aggregation, h-hop neighborhoods, edge subsets and structural corruption."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_array

from edgewise.data import BoolArray, IndexArray, build_binary_matrix
from edgewise_workers.trainers.bigi.sparse import RowMean, SparsityPattern

_CPU = torch.device("cpu")


class Adjacency:
    """The edges from one node type, users or items, to the opposite type.

    Args:
        pattern: (node_count, opposite_count).
        transposed: The transpose of `pattern`.
    """

    def __init__(self, pattern: SparsityPattern, transposed: SparsityPattern) -> None:
        self.pattern = pattern
        self.transposed = transposed
        self.degrees = np.diff(pattern.matrix.indptr)

    @cached_property
    def mean(self) -> RowMean:
        """The row-normalized adjacency matrix: P for users and Q for items."""
        return RowMean(self.pattern, self.transposed)

    def find_neighbors(self, node_indices: IndexArray, hop_count: int) -> SparsityPattern:
        """Return the opposite nodes within `hop_count` hops, shape (len(node_indices), opposite_count)."""
        reachable = self.pattern.matrix[node_indices]
        for _ in range(hop_count // 2):
            reachable = reachable @ self.transposed.matrix @ self.pattern.matrix
        return SparsityPattern(reachable, self.pattern.device)


@dataclass(frozen=True, eq=False)
class BipartiteGraph:
    """A user-item graph. Its length is its edge count.

    Attributes:
        user_items: Binary (user_count, item_count) matrix. Edges are indexed in the order of its entries.
        device: The device of the products with this graph and with the graphs derived from it.
    """

    user_items: csr_array
    device: torch.device = _CPU

    def __len__(self) -> int:
        return self.user_items.nnz

    @cached_property
    def users(self) -> Adjacency:
        """The edges from users to items."""
        item_users = self.user_items.T.tocsr()
        return Adjacency(
            SparsityPattern(self.user_items, self.device), SparsityPattern(item_users, self.device)
        )

    @cached_property
    def items(self) -> Adjacency:
        """The edges from items to users."""
        return Adjacency(self.users.transposed, self.users.pattern)

    @cached_property
    def endpoints(self) -> tuple[IndexArray, IndexArray]:
        """The user index and the item index of each edge."""
        return self.user_items.tocoo(copy=False).coords

    def select_edges(self, mask: BoolArray) -> BipartiteGraph:
        """Return the graph with the same nodes and only the edges for which `mask` is true."""
        user_items = self.user_items.copy()
        user_items.data = mask.astype(np.float32)
        user_items.eliminate_zeros()
        return BipartiteGraph(user_items, self.device)

    def corrupt_edges(self, flip_probability: float, rng: np.random.Generator) -> BipartiteGraph:
        """Return a copy with each cell of `user_items` flipped independently, without visiting all cells."""
        user_count, item_count = self.user_items.shape
        cell_count = user_count * item_count
        flip_count = rng.binomial(cell_count, flip_probability)
        cell_indices = rng.choice(cell_count, flip_count, replace=False, shuffle=False)
        user_indices, item_indices = np.divmod(cell_indices, item_count)
        flips = build_binary_matrix(
            user_indices.astype(np.int32), item_indices.astype(np.int32), (user_count, item_count)
        )
        return BipartiteGraph((self.user_items != flips).astype(np.float32), self.device)
