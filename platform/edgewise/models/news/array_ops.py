"""Neural network operations that the array API standard lacks, for NumPy arrays and torch tensors.

Indices and masks are always NumPy arrays. Passing only NumPy arrays never imports torch.

The activation functions use torch's fused kernels for tensors. Composed from array API operations, their forward
and backward passes on one CPU core take 5.8 (softmax), 4.1 (sigmoid) and 3.7 (ReLU) times as long.
"""

import math
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device, is_torch_array
from scipy import special

from edgewise.data import BoolArray

#: A float32 NumPy array or torch tensor.
type Array = Any

#: Finite, so that a softmax over only masked positions is not NaN.
_MASKED_LOGIT = np.float32(-1e9)


def is_on_gpu(array: Array) -> bool:
    """Return whether `array` is a CUDA tensor."""
    return is_torch_array(array) and array.is_cuda


def convert_like(values: np.ndarray, reference: Array) -> Array:
    """Return `values` as float32, in the library and on the device of `reference`."""
    return array_namespace(reference).asarray(values.astype(np.float32, copy=False), device=device(reference))


def gather_rows(table: Array, indices: np.ndarray) -> Array:
    """Return `table[indices]` as float32, with the shape `(*indices.shape, *table.shape[1:])`."""
    xp = array_namespace(table)
    flat_indices = xp.asarray(indices.ravel().astype(np.int64, copy=False), device=device(table))
    if is_on_gpu(table):
        from torch.nn.functional import embedding

        # On CUDA, the deterministic gradient of `take` is serial in repeated indices, such as padding.
        rows = embedding(flat_indices, table.reshape(len(table), math.prod(table.shape[1:])))
    else:
        rows = xp.take(table, flat_indices, axis=0)
    return xp.astype(rows, xp.float32, copy=False).reshape(*indices.shape, *table.shape[1:])


def mask_logits(logits: Array, mask: BoolArray) -> Array:
    """Add a large negative value to `logits` wherever the broadcast `mask` is false."""
    return logits if mask.all() else logits + convert_like(~mask * _MASKED_LOGIT, logits)


def softmax(logits: Array) -> Array:
    """Compute the softmax over the last axis."""
    return logits.softmax(-1) if is_torch_array(logits) else special.softmax(logits, axis=-1)


def sigmoid(values: Array) -> Array:
    """Compute the logistic function."""
    return values.sigmoid() if is_torch_array(values) else special.expit(values)


def relu(values: Array) -> Array:
    """Compute `max(values, 0)`."""
    return values.relu() if is_torch_array(values) else np.maximum(values, 0)
