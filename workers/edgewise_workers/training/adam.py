"""The optimizer state for torch's functional Adam.

Constructing `torch.optim.Adam` imports `torch._dynamo`, which takes 1.6 CPU seconds in each worker process
(torch 2.16). That is longer than a fit on a small catalog. The functional form computes the same update without it.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim.adam import adam


class _ParameterState(NamedTuple):
    first_moment: Tensor
    second_moment: Tensor
    step_count: Tensor


class Adam:
    """Adam with decoupled weight decay and per-parameter hyperparameters.

    Args:
        learning_rates: The learning rate of each parameter to optimize.
        decay_fractions: The fraction by which each step shrinks a parameter, independently of its learning
            rate, which must then be positive. The default is 0.
    """

    def __init__(
        self, learning_rates: Mapping[Tensor, float], decay_fractions: Mapping[Tensor, float] = {}
    ) -> None:
        self._learning_rates = learning_rates
        self._decay_fractions = decay_fractions
        self._states = {
            parameter: _ParameterState(
                torch.zeros_like(parameter), torch.zeros_like(parameter), torch.zeros(())
            )
            for parameter in learning_rates
        }

    @torch.no_grad()
    def step(self) -> None:
        """Update each parameter that has a gradient."""
        for parameter, learning_rate in self._learning_rates.items():
            if parameter.grad is None:
                continue
            state = self._states[parameter]
            decay_fraction = self._decay_fractions.get(parameter)
            adam(
                params=[parameter],
                grads=[parameter.grad],
                exp_avgs=[state.first_moment],
                exp_avg_sqs=[state.second_moment],
                max_exp_avg_sqs=[],
                state_steps=[state.step_count],
                foreach=False,
                lr=learning_rate,
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
                weight_decay=decay_fraction / learning_rate if decay_fraction else 0,
                decoupled_weight_decay=True,
                amsgrad=False,
                maximize=False,
            )

    def zero_grad(self) -> None:
        """Discard the gradients."""
        for parameter in self._learning_rates:
            parameter.grad = None
