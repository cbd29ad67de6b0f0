"""Creates a news network's parameters as torch tensors, averages them, and exports them as NumPy arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from edgewise.models.news.layers import AttentionPooling, Linear, SelfAttentionEncoder


class ParameterFactory:
    """Creates trainable tensors and layers on one device.

    Attributes:
        parameters: Every tensor created so far, for the optimizer.
    """

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.parameters: list[Tensor] = []

    def create_parameter(self, initial_values: np.ndarray | Tensor) -> Tensor:
        """Create a float32 parameter as a copy of `initial_values`."""
        parameter = (
            torch.as_tensor(initial_values, dtype=torch.float32).to(self.device).clone().requires_grad_()
        )
        self.parameters.append(parameter)
        return parameter

    def create_zeros(self, *shape: int) -> Tensor:
        """Create a parameter that starts at zero."""
        return self.create_parameter(torch.zeros(shape))

    def create_normal(self, *shape: int, fan_in: int, gain: float = 1.0) -> Tensor:
        """Create a normally distributed parameter with the standard deviation `gain / sqrt(fan_in)`."""
        return self.create_parameter(torch.randn(shape) * gain / max(fan_in, 1) ** 0.5)

    def create_linear(self, input_dimension: int, output_dimension: int, gain: float = 1.0) -> Linear:
        """Create an affine layer with a zero bias."""
        weight = self.create_normal(input_dimension, output_dimension, fan_in=input_dimension, gain=gain)
        return Linear(weight, self.create_zeros(output_dimension))

    def create_pooling(self, dimension: int, hidden_dimension: int) -> AttentionPooling:
        """Create an attention pooling layer."""
        hidden_layer = self.create_linear(dimension, hidden_dimension)
        return AttentionPooling(
            hidden_layer, self.create_normal(hidden_dimension, fan_in=hidden_dimension, gain=0.3)
        )

    def create_self_attention(
        self, input_dimension: int, dimension: int, head_count: int, hidden_dimension: int, gain: float = 1.0
    ) -> SelfAttentionEncoder:
        """Create a self-attention encoder. `gain` scales its query, key and value projection."""
        qkv_projection = self.create_linear(input_dimension, 3 * dimension, gain)
        return SelfAttentionEncoder(
            qkv_projection, head_count, self.create_pooling(dimension, hidden_dimension)
        )


class ParameterAverage:
    """The running mean of some parameters over the steps of one epoch."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self._parameters = parameters
        self._means: list[Tensor] = []

    @torch.no_grad()
    def record_step(self, step_number: int) -> None:
        """Add the current values to the mean. Step 1 restarts it."""
        if step_number == 1:
            self._means = [parameter.clone() for parameter in self._parameters]
        for mean, parameter in zip(self._means, self._parameters, strict=True):
            mean.lerp_(parameter, 1 / step_number)

    @contextmanager
    def use_means(self) -> Iterator[None]:
        """Temporarily set the parameters to their means, if any step was recorded."""
        self._swap_values()
        yield
        self._swap_values()

    def _swap_values(self) -> None:
        for mean, parameter in zip(self._means, self._parameters, strict=False):
            mean.data, parameter.data = parameter.data, mean.data


def copy_to_numpy[T](component: T) -> T:
    """Return a tensor, or nested dataclasses of tensors, with each tensor copied to a new NumPy array."""
    value: Any = component
    if isinstance(value, Tensor):
        value = value.detach().cpu().numpy().copy()
    elif is_dataclass(value) and not isinstance(value, type):
        value = replace(
            value, **{field.name: copy_to_numpy(getattr(value, field.name)) for field in fields(value)}
        )
    return value
