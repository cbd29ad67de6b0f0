"""Converts a trained BiGI network into a NumPy scorer."""

import numpy as np
import torch
from torch import Tensor

from edgewise.data import BoolArray, FloatArray, normalize_rows
from edgewise.data.arrays import require_finite
from edgewise.models.bigi.scorer import EncoderScorer, MlpScorer, UserEncoder, convert_to_homogeneous
from edgewise_workers.trainers.bigi import BigiSettings
from edgewise_workers.trainers.bigi.network import BigiNetwork
from edgewise_workers.training.protocol import FitResult


@torch.no_grad()
def export_network(
    network: BigiNetwork, user_mask: BoolArray, item_mask: BoolArray, settings: BigiSettings
) -> FitResult[BigiSettings]:
    """Copy the network's weights and outputs into a scorer, and leave the network in evaluation mode.

    Args:
        network: The trained network.
        user_mask: (user_count,), the dataset's users that are in the network. The others get zero vectors.
        item_mask: (item_count,), likewise for items.
        settings: The settings to record in the result.

    Raises:
        Diverged: A weight or an output is not finite.
    """
    network.eval()
    graph = network.graph
    has_user_embeddings = network.encoder.user_embeddings is not None
    embeddings = network.encoder.compute_inputs(graph)
    # A new user has no embedding, and gets the mean of the users who interacted with the same items.
    history_inputs = graph.items.mean @ embeddings.users if has_user_embeddings else embeddings.items
    messages = []
    output_weights = []
    for layer in network.encoder.layers:
        layer_messages = layer.user_aggregator.compute_messages(embeddings.users, graph.items)
        messages.append(_scatter_rows(layer_messages, item_mask))
        output_weights.append(_copy_to_numpy(layer.user_aggregator.w3))
        embeddings = layer(embeddings, graph)
    user_encoder = UserEncoder(
        _scatter_rows(history_inputs, item_mask), np.stack(messages), np.stack(output_weights), settings.slope
    )
    user_vectors = _scatter_rows(embeddings.users, user_mask) if has_user_embeddings else None
    item_vectors = normalize_rows(_scatter_rows(embeddings.items, item_mask))
    if network.mlp is None:
        scorer = EncoderScorer(item_vectors, user_encoder, has_user_embeddings)
        return FitResult(scorer, settings, None if user_vectors is None else normalize_rows(user_vectors))

    user_weights, item_weights = network.mlp.hidden.weight.T.chunk(2)
    scorer = MlpScorer(
        np.pad(item_vectors, ((0, 0), (0, 1))),
        user_encoder,
        has_user_embeddings,
        user_weights=_copy_to_numpy(user_weights),
        item_terms=_scatter_rows(embeddings.items @ item_weights + network.mlp.hidden.bias, item_mask),
        output_weights=_copy_to_numpy(network.mlp.output.weight[0]),
    )
    return FitResult(scorer, settings, None if user_vectors is None else convert_to_homogeneous(user_vectors))


def _copy_to_numpy(values: Tensor) -> FloatArray:
    # The norm overflows before any element does, and normalizing would then hide the divergence.
    require_finite(values.norm(dim=-1).max().item())
    return values.detach().cpu().numpy().copy()


def _scatter_rows(values: Tensor, mask: BoolArray) -> FloatArray:
    """Return a (len(mask), dimension) array with `values` in the masked rows and zeros elsewhere."""
    matrix = np.zeros((len(mask), values.shape[1]), np.float32)
    matrix[mask] = _copy_to_numpy(values)
    return matrix
