"""The bipartite graph encoder, in which a node aggregates the nodes of its own type that are two hops away."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, leaky_relu

from edgewise_workers.trainers.bigi import BigiSettings
from edgewise_workers.trainers.bigi.bipartite import Adjacency, BipartiteGraph


class NodeEmbeddings(NamedTuple):
    """U of shape (user_count, dimension) and V of shape (item_count, dimension)."""

    users: Tensor
    items: Tensor


def create_xavier_parameter(input_size: int, output_size: int) -> nn.Parameter:
    """Create an (input_size, output_size) weight matrix with Xavier uniform initialization."""
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(input_size, output_size)))


class TwoHopAggregator(nn.Module):
    """One node type's half of an encoder layer.

    For users: H1 = LeakyReLU(Q U W1), H2 = LeakyReLU(P H1 W2) and U' = [H2 | U] W3, where P and Q are the
    row-normalized user-item and item-user matrices.
    """

    def __init__(self, dimension: int, slope: float) -> None:
        super().__init__()
        self.slope = slope
        self.w1 = create_xavier_parameter(dimension, dimension)
        self.w2 = create_xavier_parameter(dimension, dimension)
        self.w3 = create_xavier_parameter(2 * dimension, dimension)

    def compute_messages(self, embeddings: Tensor, reverse_adjacency: Adjacency) -> Tensor:
        """Return H1 W2, which the opposite nodes send back, shape (opposite_count, dimension)."""
        return leaky_relu(reverse_adjacency.mean @ embeddings @ self.w1, self.slope) @ self.w2

    def forward(self, embeddings: Tensor, adjacency: Adjacency, reverse_adjacency: Adjacency) -> Tensor:
        """Update the (node_count, dimension) embeddings. `adjacency` starts at these nodes."""
        neighbor_weights, self_weights = self.w3.chunk(2)
        if self.slope == 1:
            # Without nonlinearities, it is cheaper to multiply the three small matrices first.
            two_hop_means = adjacency.mean @ (reverse_adjacency.mean @ embeddings)
            aggregated = two_hop_means @ (self.w1 @ self.w2 @ neighbor_weights)
        else:
            messages = self.compute_messages(embeddings, reverse_adjacency)
            aggregated = leaky_relu(adjacency.mean @ messages, self.slope) @ neighbor_weights
        return aggregated.addmm_(embeddings, self_weights)


class EncoderLayer(nn.Module):
    """Dropout, followed by a `TwoHopAggregator` for each node type."""

    def __init__(self, settings: BigiSettings) -> None:
        super().__init__()
        self.dropout = settings.dropout
        self.user_aggregator = TwoHopAggregator(settings.dimension, settings.slope)
        self.item_aggregator = TwoHopAggregator(settings.dimension, settings.slope)

    def forward(self, embeddings: NodeEmbeddings, graph: BipartiteGraph) -> NodeEmbeddings:
        """Return the updated embeddings of all nodes."""
        users = dropout(embeddings.users, self.dropout, self.training)
        items = dropout(embeddings.items, self.dropout, self.training)
        return NodeEmbeddings(
            self.user_aggregator(users, graph.users, graph.items),
            self.item_aggregator(items, graph.items, graph.users),
        )


class BipartiteEncoder(nn.Module):
    """Input embeddings, followed by a stack of encoder layers.

    Attributes:
        user_embeddings: (user_count, dimension), or None if a user's input is the mean of their items.
        item_embeddings: (item_count, dimension).
    """

    def __init__(self, user_count: int, item_count: int, settings: BigiSettings) -> None:
        super().__init__()
        self.user_embeddings = (
            nn.Parameter(torch.randn(user_count, settings.dimension))
            if settings.user_input == "learned"
            else None
        )
        self.item_embeddings = nn.Parameter(torch.randn(item_count, settings.dimension))
        layers = nn.ModuleList(EncoderLayer(settings) for _ in range(settings.layers))
        self.layers = cast(Sequence[EncoderLayer], layers)

    def compute_inputs(self, graph: BipartiteGraph) -> NodeEmbeddings:
        """Return the input of the first layer."""
        if self.user_embeddings is None:
            return NodeEmbeddings(graph.users.mean @ self.item_embeddings, self.item_embeddings)
        return NodeEmbeddings(self.user_embeddings, self.item_embeddings)

    def forward(self, graph: BipartiteGraph) -> NodeEmbeddings:
        """Encode all nodes of `graph`."""
        embeddings = self.compute_inputs(graph)
        for layer in self.layers:
            embeddings = layer(embeddings, graph)
        return embeddings
