"""Trains BiGI on the users and items that have interactions."""

from collections.abc import Iterator
from contextlib import nullcontext
from copy import deepcopy

import torch

from edgewise.data import Dataset
from edgewise.errors import Unsuited
from edgewise_workers.trainers.bigi import BigiSettings
from edgewise_workers.trainers.bigi.bipartite import BipartiteGraph
from edgewise_workers.trainers.bigi.export import export_network
from edgewise_workers.trainers.bigi.network import BigiNetwork
from edgewise_workers.trainers.bigi.spectral import initialize_spectral
from edgewise_workers.training.adam import Adam
from edgewise_workers.training.devices import run_on_best_device
from edgewise_workers.training.epoch_loop import Losses, StoppingCriteria, run_epochs, use_single_thread
from edgewise_workers.training.protocol import FitResult, TrainingContext

#: An epoch is one step with the softmax loss, and one step per batch of edges with the margin loss.
_STOPPING_BY_LOSS = {
    "softmax": StoppingCriteria(
        max_epoch_count=200,
        default_epoch_count=40,
        validation_interval=10,
        max_checks_without_improvement=3,
        min_improvement=0.005,
    ),
    "margin": StoppingCriteria(
        max_epoch_count=200, default_epoch_count=200, max_checks_without_improvement=10
    ),
}
_MIN_MULTITHREADED_EDGE_COUNT = 250_000


def fit(dataset: Dataset, settings: BigiSettings, context: TrainingContext) -> FitResult[BigiSettings]:
    """Train BiGI, and export an exponential moving average of its weights.

    Raises:
        Unsuited: The dataset has no interactions.
        Diverged: A loss or a weight is not finite.
    """
    user_items = dataset.user_items
    if not user_items.nnz:
        raise Unsuited("it learns from interactions, and the catalog has none")
    user_mask = user_items.sum(axis=1) > 0
    item_mask = user_items.sum(axis=0) > 0

    def fit_on_device(device: torch.device) -> FitResult[BigiSettings]:
        graph = BipartiteGraph(user_items[user_mask][:, item_mask], device)
        network = BigiNetwork(graph, settings).to(device)
        if settings.start == "spectral":
            initialize_spectral(network.encoder, graph)
        # The memo argument makes both networks share the graph.
        averaged_network = deepcopy(network, {id(graph): graph})

        def iterate_losses(epoch: int) -> Iterator[Losses]:
            yield from network.iterate_losses()
            # Without a warm-up of the decay, the initial weights would dominate the average of a short fit.
            decay = min(settings.averaging, epoch / (epoch + 4))
            _update_moving_average(averaged_network, network, decay)

        def export_checkpoint(epoch: int) -> FitResult[BigiSettings]:
            checkpoint_settings = settings.model_copy(update={"epochs": epoch})
            return export_network(averaged_network, user_mask, item_mask, checkpoint_settings)

        optimizer = _create_optimizer(network, settings)
        stopping = _STOPPING_BY_LOSS[settings.ranking]
        return run_epochs(optimizer, iterate_losses, export_checkpoint, context, settings.epochs, stopping)

    with use_single_thread() if user_items.nnz < _MIN_MULTITHREADED_EDGE_COUNT else nullcontext():
        return run_on_best_device(fit_on_device, settings.seed)


def _create_optimizer(network: BigiNetwork, settings: BigiSettings) -> Adam:
    weight_rate = settings.learning_rate * settings.weight_rate
    learning_rates: dict[torch.Tensor, float] = dict.fromkeys(network.parameters(), weight_rate)
    for embeddings in network.encoder.parameters(recurse=False):
        learning_rates[embeddings] = settings.learning_rate
    return Adam(learning_rates)


@torch.no_grad()
def _update_moving_average(averaged_network: BigiNetwork, network: BigiNetwork, decay: float) -> None:
    for average, parameter in zip(averaged_network.parameters(), network.parameters(), strict=True):
        average.lerp_(parameter, 1 - decay)
