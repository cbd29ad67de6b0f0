"""Early stopping on a validation metric, shared by all trainers. This module does not import torch."""

import math


class EarlyStopping[Checkpoint]:
    """Keeps the best checkpoint and detects when the validation metric has stopped improving.

    Args:
        max_checks_without_improvement: Training ends after this many consecutive checks without improvement.
        min_improvement: The relative gain over the best metric that counts as an improvement.

    Attributes:
        best_checkpoint: The latest checkpoint with the highest metric, or None before the first `update`.
    """

    def __init__(self, max_checks_without_improvement: int, min_improvement: float) -> None:
        self.best_checkpoint: Checkpoint | None = None
        self._max_checks_without_improvement = max_checks_without_improvement
        self._min_improvement = min_improvement
        self._best_metric = -math.inf
        self._checks_without_improvement = 0

    def update(self, checkpoint: Checkpoint, metric: float) -> None:
        """Record a validation check. `metric` is non-negative and higher is better; pass a loss as exp(-loss)."""
        if metric > self._best_metric * (1 + self._min_improvement):
            self._checks_without_improvement = 0
        else:
            self._checks_without_improvement += 1
        if metric >= self._best_metric:
            self.best_checkpoint = checkpoint
            self._best_metric = metric

    @property
    def should_stop(self) -> bool:
        """Whether the last `max_checks_without_improvement` checks brought no improvement."""
        return self._checks_without_improvement >= self._max_checks_without_improvement
