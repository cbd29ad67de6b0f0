"""The epoch loop of the torch models: optimization, validation, progress reports and divergence checks."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from edgewise.data.arrays import require_finite
from edgewise_workers.training.early_stopping import EarlyStopping
from edgewise_workers.training.protocol import (
    PROGRESS_INTERVAL_SECONDS,
    FitResult,
    ModelSettings,
    TrainingContext,
)

#: The losses of one batch by name. "loss" is minimized; the others are only reported.
type Losses = Mapping[str, Tensor]


class Optimizer(Protocol):
    """The part of torch's optimizer interface that `run_epochs` uses."""

    def step(self) -> object:
        """Update the parameters."""

    def zero_grad(self) -> None:
        """Discard the gradients."""


@contextmanager
def use_single_thread() -> Iterator[None]:
    """Limit torch to one thread. On small tensors, more threads gain little and busy-wait on a loaded host."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)


@dataclass(frozen=True)
class StoppingCriteria:
    """How `run_epochs` chooses the number of epochs.

    Attributes:
        max_epoch_count: The limit if there is validation data.
        default_epoch_count: The number of epochs if there is no validation data.
        validation_interval: The number of epochs between validation checks.
        max_checks_without_improvement: Training ends after this many consecutive checks without improvement.
        min_improvement: The relative gain over the best metric that counts as an improvement.
    """

    max_epoch_count: int
    default_epoch_count: int
    validation_interval: int = 1
    max_checks_without_improvement: int = 3
    min_improvement: float = 0.0


def run_epochs[Settings: ModelSettings](
    optimizer: Optimizer,
    iterate_losses: Callable[[int], Iterable[Losses]],
    export_checkpoint: Callable[[int], FitResult[Settings]],
    context: TrainingContext,
    epoch_count: int | None,
    stopping: StoppingCriteria,
) -> FitResult[Settings]:
    """Train a model and return its best checkpoint, or its last one if there is no validation.

    Args:
        optimizer: Takes one step after each batch.
        iterate_losses: Yields the losses of each batch of an epoch. Epochs are numbered from 1.
        export_checkpoint: Returns a copy of the current model, with the given epoch number in its settings.
        context: Provides validation and receives progress reports.
        epoch_count: The exact number of epochs, or None to choose it by `stopping`.
        stopping: The criteria for early stopping.

    Raises:
        Diverged: A loss is not finite.
    """
    validate = context.validate if epoch_count is None else None
    last_epoch = epoch_count or (stopping.max_epoch_count if validate else stopping.default_epoch_count)
    early_stopping = EarlyStopping[FitResult[Settings]](
        stopping.max_checks_without_improvement, stopping.min_improvement
    )
    metrics: dict[str, float] = {}
    for epoch in range(1, last_epoch + 1):
        for mean_losses in _train_epoch(optimizer, iterate_losses(epoch)):
            metrics |= mean_losses
            context.report_progress((epoch - 1) / last_epoch, **metrics)
        if validate and (epoch % stopping.validation_interval == 0 or epoch == last_epoch):
            checkpoint = export_checkpoint(epoch)
            metrics["validation"] = validate(checkpoint)
            early_stopping.update(checkpoint, metrics["validation"])
            if early_stopping.should_stop:
                break
    context.report_progress(1.0, **metrics)
    return early_stopping.best_checkpoint or export_checkpoint(last_epoch)


def _train_epoch(optimizer: Optimizer, batch_losses: Iterable[Losses]) -> Iterator[dict[str, float]]:
    """Take one step per batch, and yield the running mean losses periodically and at the end of the epoch."""
    loss_history: dict[str, list[float]] = defaultdict(list)

    def compute_mean_losses() -> dict[str, float]:
        return {name: sum(values) / len(values) for name, values in loss_history.items()}

    last_report_time = time.monotonic()
    for losses in batch_losses:
        for name, loss in losses.items():
            loss_history[name].append(loss.item())
        require_finite(loss_history["loss"][-1])
        losses["loss"].backward()
        optimizer.step()
        optimizer.zero_grad()
        if time.monotonic() - last_report_time > PROGRESS_INTERVAL_SECONDS:
            yield compute_mean_losses()
            last_report_time = time.monotonic()
    yield compute_mean_losses()
