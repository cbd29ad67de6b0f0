"""The epoch loop, the optimizer and device selection of the torch models."""

from collections.abc import Iterator, Sequence

import numpy as np
import pytest
import torch

from edgewise.errors import Diverged
from edgewise.models.popular.scorer import PopularityScorer
from edgewise_workers.trainers.bigi import BigiSettings
from edgewise_workers.training.adam import Adam
from edgewise_workers.training.devices import run_on_best_device
from edgewise_workers.training.epoch_loop import Losses, StoppingCriteria, run_epochs
from edgewise_workers.training.protocol import FitResult, TrainingContext

STOPPING = StoppingCriteria(
    max_epoch_count=9,
    default_epoch_count=3,
    validation_interval=2,
    max_checks_without_improvement=2,
    min_improvement=0.1,
)


def train_linear_loss(
    validation_metrics: Sequence[float] = (), epochs: int | None = None, slope: float = 1
) -> tuple[int, int]:
    """Return the selected epoch and the step count, which equals the weight because Adam's steps have size 1."""
    weight = torch.nn.Parameter(torch.zeros(1))
    pending_metrics = list(validation_metrics)
    fractions = []

    def iterate_losses(epoch: int) -> Iterator[Losses]:
        yield {"loss": -slope * weight.sum()}

    def export_checkpoint(epoch: int) -> FitResult[BigiSettings]:
        return FitResult(PopularityScorer(np.array([weight.item()])), BigiSettings(epochs=epoch))

    context = TrainingContext(
        (lambda _: pending_metrics.pop(0)) if pending_metrics else None,
        lambda fraction, **_: fractions.append(fraction),
    )
    fit_result = run_epochs(Adam({weight: 1}), iterate_losses, export_checkpoint, context, epochs, STOPPING)
    assert fit_result.scorer.counts[0] == pytest.approx(fit_result.settings.epochs, rel=1e-4)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    return fit_result.settings.epochs, round(weight.item())


def test_early_stopping_returns_best_checkpoint() -> None:
    assert train_linear_loss([0.1, 0.5, 0.4, 0.3]) == (4, 8)


def test_gain_below_min_improvement_is_kept_but_does_not_extend_training() -> None:
    assert train_linear_loss([0.5, 0.51, 0.52]) == (6, 6)


def test_last_epoch_is_validated() -> None:
    assert train_linear_loss([0.1, 0.2, 0.3, 0.4, 0.5]) == (9, 9)


def test_explicit_epoch_count_disables_validation() -> None:
    assert train_linear_loss([0.9, 0.1, 0.1], epochs=7) == (7, 7)


def test_default_epoch_count_applies_without_validation() -> None:
    assert train_linear_loss() == (3, 3)


def test_non_finite_loss_raises_diverged() -> None:
    with pytest.raises(Diverged):
        train_linear_loss(slope=float("inf"))


def test_seeded_fit_is_reproducible_and_restores_rng_state() -> None:
    rng_state = torch.get_rng_state()
    samples = [run_on_best_device(lambda device: torch.rand(4, device=device), seed=3) for _ in range(2)]
    assert torch.equal(*samples)
    assert torch.equal(rng_state, torch.get_rng_state())


@pytest.mark.skipif(torch.cuda.is_available() or not torch.version.cuda, reason="requires CUDA to fail")
def test_unusable_gpu_falls_back_to_cpu(monkeypatch, caplog) -> None:
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert run_on_best_device(lambda device: device.type, seed=0) == "cpu"
    assert "the GPU is unusable" in caplog.text


@pytest.mark.parametrize("decay_fraction", [0, 0.05])
def test_adam_matches_torch_adamw(decay_fraction) -> None:
    actual = torch.nn.Parameter(torch.linspace(-1, 2, 5))
    expected = torch.nn.Parameter(torch.linspace(-1, 2, 5))
    for parameter, optimizer in (
        (actual, Adam({actual: 0.1}, {actual: decay_fraction})),
        (expected, torch.optim.AdamW([expected], lr=0.1, weight_decay=decay_fraction / 0.1)),
    ):
        for _ in range(5):
            parameter.sin().square().sum().backward()
            optimizer.step()
            optimizer.zero_grad()
    torch.testing.assert_close(actual, expected)
