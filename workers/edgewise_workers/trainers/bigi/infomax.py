"""Local-global infomax: given the global representation, discriminate real edges from corrupted ones."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from edgewise.data import IndexArray
from edgewise_workers.trainers.bigi.bipartite import Adjacency, BipartiteGraph
from edgewise_workers.trainers.bigi.encoder import NodeEmbeddings, create_xavier_parameter
from edgewise_workers.trainers.bigi.sparse import SparsityPattern, compute_edge_dots, gather_rows


def compute_global_representation(embeddings: NodeEmbeddings) -> Tensor:
    """Return g = [sigmoid(mean U) | sigmoid(mean V)], shape (2 * dimension,)."""
    return torch.cat([embeddings.users.mean(dim=0), embeddings.items.mean(dim=0)]).sigmoid()


def _apply_sparse_attention(queries: Tensor, values: Tensor, neighbors: SparsityPattern) -> Tensor:
    """Apply dot-product attention over each query's neighbors, with `values` also as the keys."""
    query_indices = neighbors.row_indices.long()
    logits = compute_edge_dots(neighbors, queries, values)
    zeros = queries.new_zeros(len(queries))
    max_logits = zeros.scatter_reduce(0, query_indices, logits.detach(), "amax", include_self=False)
    weights = (logits - max_logits[query_indices]).exp()
    return neighbors.multiply(weights, values) / zeros.index_add(0, query_indices, weights)[:, None]


class SubgraphAttention(nn.Module):
    """The local representation [sigmoid(sum a v' + u) | sigmoid(sum a u' + v)] of an edge (u, v).

    The sums are over the edge's h-hop enclosing subgraph. The attention logit between a user and an item is
    (u W_user) . (v W_item) in both directions.
    """

    def __init__(self, dimension: int, hop_count: int) -> None:
        super().__init__()
        self.hop_count = hop_count
        self.w_user = create_xavier_parameter(dimension, dimension)
        self.w_item = create_xavier_parameter(dimension, dimension)

    def forward(self, embeddings: NodeEmbeddings, graph: BipartiteGraph, edge_indices: IndexArray) -> Tensor:
        """Return the local representations of some edges of `graph`, shape (edge_count, 2 * dimension)."""
        user_indices, item_indices = (indices[edge_indices] for indices in graph.endpoints)
        users, items = embeddings
        bilinear_form = self.w_user @ self.w_item.T
        user_half = self._encode_subgraphs(user_indices, graph.users, users, items, bilinear_form)
        item_half = self._encode_subgraphs(item_indices, graph.items, items, users, bilinear_form.T)
        return torch.cat([user_half, item_half], dim=1)

    def _encode_subgraphs(
        self,
        node_indices: IndexArray,
        adjacency: Adjacency,
        embeddings: Tensor,
        opposite_embeddings: Tensor,
        bilinear_form: Tensor,
    ) -> Tensor:
        # Hubs occur in many edges of a batch and have the largest subgraphs, so each node is computed once.
        unique_indices, inverse_indices = np.unique(node_indices, return_inverse=True)
        centers = gather_rows(embeddings, unique_indices)
        neighbors = adjacency.find_neighbors(unique_indices, self.hop_count)
        attended = _apply_sparse_attention(centers @ bilinear_form, opposite_embeddings, neighbors)
        return gather_rows((attended + centers).sigmoid(), inverse_indices.astype(np.int32))


class InfomaxLoss(nn.Module):
    """The binary cross-entropy of the discriminator sigmoid(l' B g), for local l and global g."""

    def __init__(self, dimension: int, hop_count: int) -> None:
        super().__init__()
        self.attention = SubgraphAttention(dimension, hop_count)
        self.discriminator = nn.Parameter(torch.zeros(2 * dimension, 2 * dimension))

    def forward(self, real_edges: Tensor, corrupted_edges: Tensor, global_representation: Tensor) -> Tensor:
        """Return the mean loss over the (edge_count, 2 * dimension) local representations of both graphs."""
        # The parameter is B times its width. All inputs are positive, so an Adam step on B itself would move
        # every term of a logit in the same direction and overshoot.
        weights = self.discriminator @ global_representation / len(global_representation)
        return softplus(torch.cat([-(real_edges @ weights), corrupted_edges @ weights])).mean()
