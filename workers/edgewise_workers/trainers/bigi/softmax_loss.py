"""The default ranking loss: a sampled softmax of cosine similarities, with masked edges as the targets."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import softplus

from edgewise.data.arrays import require_finite
from edgewise_workers.trainers.bigi import BigiSettings
from edgewise_workers.trainers.bigi.bipartite import BipartiteGraph
from edgewise_workers.trainers.bigi.encoder import NodeEmbeddings
from edgewise_workers.trainers.bigi.negative_sampling import (
    find_false_negatives,
    group_users,
    sample_negative_items,
)
from edgewise_workers.trainers.bigi.sparse import SparsityPattern, compute_edge_dots, gather_rows

#: Its exponential is zero. It is finite so that a user with edges to all items does not produce NaN.
_MASKED_LOGIT = -1e4


def compute_softmax_loss(
    embeddings: NodeEmbeddings, graph: BipartiteGraph, masked_graph: BipartiteGraph, settings: BigiSettings
) -> Tensor:
    """Compute the weighted mean of -log(e^s / (e^s + Z)) over the masked edges.

    The logit is s = cosine / temperature - popularity * ln(item degree). Serving omits the second term, and so
    favors the items whose vectors were trained on more interactions. Z sums e^s over the items that the user
    has no edge to. An edge has the weight 1 / sqrt(user degree): the metrics are means over users, whereas
    the most active users would dominate an unweighted mean over edges.

    Args:
        embeddings: The encoder's output for the graph without the masked edges.
        graph: The complete training graph.
        masked_graph: The edges to predict.
        settings: Provides `temperature`, `popularity` and `negatives`.
    """
    # A larger catalog needs a sharper softmax.
    temperature = settings.temperature or max(0.46 / len(embeddings.items) ** (1 / 6), 0.05)
    user_indices = np.flatnonzero(np.diff(masked_graph.user_items.indptr)).astype(np.int32)
    targets = SparsityPattern(masked_graph.user_items[user_indices], masked_graph.device)
    user_vectors = _scale_to_norm(gather_rows(embeddings.users, user_indices), 1 / temperature)
    item_vectors = _scale_to_norm(embeddings.items, 1)
    item_biases = torch.as_tensor(-settings.popularity * np.log(graph.items.degrees)).to(item_vectors)
    log_partitions = estimate_log_partitions(
        user_vectors, item_vectors, item_biases, graph.user_items[user_indices], settings.negatives
    )
    edge_losses = softplus(
        gather_rows(log_partitions, targets.row_indices)
        - compute_edge_dots(targets, user_vectors, item_vectors)
        - gather_rows(item_biases, targets.column_indices)
    )
    user_weights = torch.as_tensor(graph.users.degrees[user_indices] ** -0.5).to(edge_losses)
    edge_weights = gather_rows(user_weights, targets.row_indices)
    return edge_losses @ edge_weights / edge_weights.sum()


def estimate_log_partitions(
    user_vectors: Tensor,
    item_vectors: Tensor,
    item_biases: Tensor,
    user_items: csr_array,
    negative_count: int,
) -> Tensor:
    """Estimate each user's log Z. The estimate of Z is unbiased, and exact for up to `negative_count` items.

    Args:
        user_vectors: (user_count, dimension).
        item_vectors: (item_count, dimension).
        item_biases: (item_count,), added to the logits.
        user_items: (user_count, item_count), the pairs to exclude from Z.
        negative_count: The number of sampled items per user.

    Returns:
        (user_count,).
    """
    groups = group_users(user_vectors.detach())
    negatives, log_probabilities = sample_negative_items(
        groups.centroids, item_vectors.detach(), negative_count
    )
    sorted_user_items = SparsityPattern(user_items[groups.user_order], user_vectors.device)
    group_inputs = zip(
        gather_rows(user_vectors, groups.user_order).split(groups.sizes),
        gather_rows(item_vectors, negatives.ravel()).split(negatives.shape[1]),
        gather_rows(item_biases, negatives.ravel()).view_as(negatives) - log_probabilities,
        find_false_negatives(sorted_user_items, groups.sizes, negatives),
        strict=True,
    )
    log_partitions = []
    for member_vectors, negative_vectors, corrected_biases, false_negatives in group_inputs:
        logits = torch.addmm(corrected_biases, member_vectors, negative_vectors.T)
        # Autograd need not record the masking, because a masked logit has zero gradient.
        logits.detach().view(-1).index_fill_(0, false_negatives, _MASKED_LOGIT)
        log_partitions.append(logits.logsumexp(dim=1))
    return gather_rows(torch.cat(log_partitions), np.argsort(groups.user_order).astype(np.int32))


def _scale_to_norm(vectors: Tensor, target_norm: float) -> Tensor:
    norms = vectors.norm(dim=1, keepdim=True)
    # Dividing by an infinite norm would turn a diverged fit into zeros with a finite loss.
    require_finite(norms.max().item())
    return vectors * (target_norm / norms.clamp(min=1e-12))
