"""The paper's ranking loss: an MLP on [u | v] must score an edge above its negative samples by a margin."""

import numpy as np
import torch
from torch import Tensor, nn

from edgewise.data import IndexArray
from edgewise_workers.trainers.bigi import BigiSettings
from edgewise_workers.trainers.bigi.bipartite import BipartiteGraph
from edgewise_workers.trainers.bigi.encoder import NodeEmbeddings
from edgewise_workers.trainers.bigi.sparse import gather_rows

#: User indices and item indices of equal length.
type UserItemPairs = tuple[IndexArray, IndexArray]
#: A node that is adjacent to all opposite nodes has no negative, so rejection sampling needs a limit.
_MAX_SAMPLING_ATTEMPTS = 8


class MarginRankingMlp(nn.Module):
    """A two-layer MLP with a margin loss. It has no final sigmoid, which would make the gradient vanish."""

    def __init__(self, settings: BigiSettings) -> None:
        super().__init__()
        self.margin = settings.margin
        self.hidden = nn.Linear(2 * settings.dimension, settings.dimension)
        self.activation = nn.LeakyReLU(settings.slope)
        self.output = nn.Linear(settings.dimension, 1, bias=False)

    def score_pairs(
        self, embeddings: NodeEmbeddings, user_indices: IndexArray, item_indices: IndexArray
    ) -> Tensor:
        """Return the score of each user-item pair, shape (pair_count,)."""
        users = gather_rows(embeddings.users, user_indices)
        items = gather_rows(embeddings.items, item_indices)
        return self.output(self.activation(self.hidden(torch.cat([users, items], dim=1)))).squeeze(1)

    def forward(
        self, embeddings: NodeEmbeddings, positives: UserItemPairs, negatives: UserItemPairs
    ) -> Tensor:
        """Return the mean hinge loss. `negatives` consists of blocks that are each aligned with `positives`."""
        positive_scores = self.score_pairs(embeddings, *positives)
        negative_scores = self.score_pairs(embeddings, *negatives).view(-1, len(positive_scores))
        return (self.margin + negative_scores - positive_scores).relu().mean()


def sample_negative_pairs(
    graph: BipartiteGraph, user_indices: IndexArray, item_indices: IndexArray, rng: np.random.Generator
) -> UserItemPairs:
    """Return two non-edges per given edge: a block with the users replaced, then one with the items replaced."""
    edge_count = len(user_indices)
    pairs = np.tile(user_indices, 2), np.tile(item_indices, 2)
    replaced_axes = np.arange(2 * edge_count) // edge_count
    is_edge = np.ones(2 * edge_count, bool)
    for _ in range(_MAX_SAMPLING_ATTEMPTS):
        for axis, node_indices in enumerate(pairs):
            needs_sample = is_edge & (replaced_axes == axis)
            node_indices[needs_sample] = rng.integers(graph.user_items.shape[axis], size=needs_sample.sum())
        is_edge = graph.user_items[pairs] > 0
    return pairs
