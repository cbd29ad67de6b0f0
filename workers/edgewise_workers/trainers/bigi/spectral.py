"""Spectral initialization: the graph's leading singular vectors, which the encoder smooths over two hops."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from edgewise_workers.trainers.bigi.bipartite import BipartiteGraph
from edgewise_workers.trainers.bigi.encoder import BipartiteEncoder

_POWER_ITERATION_COUNT = 6
#: The initial weights in W3 of the two-hop aggregate and of the node's own input. Averaging twice shrinks a
#: vector, so the items' aggregate is scaled up.
_INITIAL_USER_WEIGHTS = 1.0, 0.3
_INITIAL_ITEM_WEIGHTS = 3.0, 1.0


def compute_singular_subspace(graph: BipartiteGraph, basis: Tensor) -> Tensor:
    """Approximate the leading right singular subspace of the degree-normalized user-item matrix.

    The item degrees are regularized by adding their mean. Otherwise every isolated user-item pair has the
    largest singular value, and such pairs use up all dimensions.

    Args:
        graph: The training graph.
        basis: (item_count, dimension), the random start of the subspace iteration.

    Returns:
        (item_count, dimension), with unit columns.
    """
    # scikit-learn's `randomized_svd` gives the same NDCG on MovieLens 100K, but it cannot use the GPU and is
    # slower on one CPU thread: 3.5 s instead of 1.7 s for 40,000 items and a million edges.
    degrees = torch.as_tensor(graph.items.degrees).to(basis)[:, None]
    scales = (degrees + degrees.mean()).rsqrt()
    for _ in range(_POWER_ITERATION_COUNT):
        basis = scales * degrees * (graph.items.mean @ (graph.users.mean @ (scales * basis)))
        # With no more items than dimensions, the subspace is the whole space.
        basis = torch.linalg.qr(basis).Q if len(basis) > basis.shape[1] else normalize(basis, dim=0)
    return basis


@torch.no_grad()
def initialize_spectral(encoder: BipartiteEncoder, graph: BipartiteGraph) -> None:
    """Set the embeddings from the singular vectors of `graph`, and the weights to scaled identity matrices."""
    encoder.item_embeddings.copy_(normalize(compute_singular_subspace(graph, encoder.item_embeddings)))
    if encoder.user_embeddings is not None:
        encoder.user_embeddings.copy_(normalize(graph.users.mean @ encoder.item_embeddings))
    identity = torch.eye(encoder.item_embeddings.shape[1])
    for layer in encoder.layers:
        for aggregator, initial_weights in (
            (layer.user_aggregator, _INITIAL_USER_WEIGHTS),
            (layer.item_aggregator, _INITIAL_ITEM_WEIGHTS),
        ):
            aggregator.w1.copy_(identity)
            aggregator.w2.copy_(identity)
            aggregator.w3.copy_(torch.cat([weight * identity for weight in initial_weights]))
