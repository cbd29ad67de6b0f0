"""The complete BiGI network, whose objective is lambda * infomax loss + (1 - lambda) * ranking loss."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor, nn

from edgewise.data import IndexArray
from edgewise_workers.trainers.bigi import BigiSettings
from edgewise_workers.trainers.bigi.bipartite import BipartiteGraph
from edgewise_workers.trainers.bigi.encoder import BipartiteEncoder, NodeEmbeddings
from edgewise_workers.trainers.bigi.infomax import InfomaxLoss, compute_global_representation
from edgewise_workers.trainers.bigi.margin_loss import MarginRankingMlp, sample_negative_pairs
from edgewise_workers.trainers.bigi.softmax_loss import compute_softmax_loss
from edgewise_workers.training.epoch_loop import Losses


class BigiNetwork(nn.Module):
    """The encoder and the losses for one training graph, in which every node has an edge.

    Attributes:
        mlp: The scoring function of the margin loss, or None with the softmax loss.
    """

    def __init__(self, graph: BipartiteGraph, settings: BigiSettings) -> None:
        super().__init__()
        self.graph = graph
        self._settings = settings
        self._rng = np.random.default_rng(settings.seed)
        self._step_count = 0
        user_count, item_count = graph.user_items.shape
        self.encoder = BipartiteEncoder(user_count, item_count, settings)
        self.infomax = InfomaxLoss(settings.dimension, settings.hops)
        self.mlp = MarginRankingMlp(settings) if settings.ranking == "margin" else None

    def iterate_losses(self) -> Iterator[Losses]:
        """Switch to training mode, and return the losses of each step of one epoch."""
        self.train()
        return self._iterate_margin_losses(self.mlp) if self.mlp else self._iterate_softmax_losses()

    def _iterate_margin_losses(self, mlp: MarginRankingMlp) -> Iterator[Losses]:
        """Visit each edge once in mini-batches, encoding the whole graph for each batch."""
        edge_order = self._rng.permutation(len(self.graph)).astype(np.int32)
        for start in range(0, len(edge_order), self._settings.batch):
            edge_indices = edge_order[start : start + self._settings.batch]
            user_indices, item_indices = (indices[edge_indices] for indices in self.graph.endpoints)
            embeddings = self.encoder(self.graph)
            negatives = sample_negative_pairs(self.graph, user_indices, item_indices, self._rng)
            ranking_loss = mlp(embeddings, (user_indices, item_indices), negatives)
            yield self._combine_losses(ranking_loss, embeddings, self.graph, edge_indices)

    def _iterate_softmax_losses(self) -> Iterator[Losses]:
        """Take one step that predicts masked edges from the remaining graph, which matches the serving task."""
        is_masked = self._rng.random(len(self.graph)) < self._settings.hidden
        user_indices = self.graph.endpoints[0]
        # A user needs at least one visible edge to predict from.
        is_masked &= np.bincount(user_indices, ~is_masked)[user_indices] > 0
        if not is_masked.any():
            return
        visible_graph = self.graph.select_edges(~is_masked)
        masked_graph = self.graph.select_edges(is_masked)
        embeddings = self.encoder(visible_graph)
        ranking_loss = compute_softmax_loss(embeddings, self.graph, masked_graph, self._settings)
        yield self._combine_losses(ranking_loss, embeddings, visible_graph, self._sample_edges(visible_graph))

    def _combine_losses(
        self,
        ranking_loss: Tensor,
        embeddings: NodeEmbeddings,
        graph: BipartiteGraph,
        edge_indices: IndexArray,
    ) -> Losses:
        """Weight the ranking loss, and add the infomax loss once per `infomax_every` steps."""
        infomax_weight = self._settings.infomax
        is_infomax_step = self._step_count % self._settings.infomax_every == 0
        self._step_count += 1
        if not infomax_weight or not is_infomax_step:
            return {"loss": (1 - infomax_weight) * ranking_loss, "ranking": ranking_loss}
        infomax_loss = self._compute_infomax_loss(embeddings, graph, edge_indices)
        loss = infomax_weight * infomax_loss + (1 - infomax_weight) * ranking_loss
        return {"loss": loss, "ranking": ranking_loss, "infomax": infomax_loss}

    def _compute_infomax_loss(
        self, embeddings: NodeEmbeddings, graph: BipartiteGraph, edge_indices: IndexArray
    ) -> Tensor:
        density = len(graph) / (len(embeddings.users) * len(embeddings.items))
        corrupted_graph = graph.corrupt_edges(self._settings.corruption or density, self._rng)
        real_edges = self.infomax.attention(embeddings, graph, edge_indices)
        corrupted_edges = self.infomax.attention(
            self.encoder(corrupted_graph), corrupted_graph, self._sample_edges(corrupted_graph)
        )
        return self.infomax(real_edges, corrupted_edges, compute_global_representation(embeddings))

    def _sample_edges(self, graph: BipartiteGraph) -> IndexArray:
        sample_size = min(len(graph), self._settings.batch)
        return self._rng.choice(len(graph), sample_size, replace=False).astype(np.int32)
