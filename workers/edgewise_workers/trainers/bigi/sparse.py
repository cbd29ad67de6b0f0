"""Sparse products on the training device, each with a gradient that costs as much as the product."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag

from edgewise.data import IndexArray

#: Entries per gather in `compute_edge_dots`: sized for the cache on a CPU, and to amortize kernel launches on a GPU.
_ENTRIES_PER_GATHER = {"cpu": 2**11, "cuda": 2**20}


def gather_rows(vectors: Tensor, row_indices: IndexArray | Tensor) -> Tensor:
    """Return `vectors[row_indices]`, with a gradient that is summed in a deterministic order."""
    return vectors.index_select(0, torch.as_tensor(row_indices, device=vectors.device))


class SparsityPattern:
    """The sparsity pattern of a CSR matrix. Each index array is copied to the device once, on first use.

    Args:
        matrix: The host matrix. Its values are ignored.
        device: The device of the index tensors.
    """

    def __init__(self, matrix: csr_array, device: torch.device) -> None:
        self.matrix = matrix
        self.device = device

    @cached_property
    def offsets(self) -> Tensor:
        """Shape (row_count + 1,): the index of each row's first entry, then the entry count."""
        return torch.as_tensor(self.matrix.indptr, device=self.device)

    @cached_property
    def row_indices(self) -> Tensor:
        """The row index of each entry, shape (entry_count,)."""
        return torch.as_tensor(self.matrix.tocoo(copy=False).row, device=self.device)

    @cached_property
    def column_indices(self) -> Tensor:
        """The column index of each entry, shape (entry_count,)."""
        return torch.as_tensor(self.matrix.indices, device=self.device)

    def transpose(self) -> tuple[SparsityPattern, IndexArray]:
        """Return the transposed pattern and, for each of its entries, the entry's index in this pattern."""
        matrix = self.matrix
        entry_indices = np.arange(matrix.nnz, dtype=matrix.indptr.dtype)
        transposed = csr_array((entry_indices, matrix.indices, matrix.indptr), matrix.shape).T.tocsr()
        return SparsityPattern(transposed, self.device), transposed.data

    def multiply(self, values: Tensor, dense: Tensor) -> Tensor:
        """Multiply a sparse matrix by a dense one, faster than torch's sparse types do.

        Args:
            values: (entry_count,), the values of the sparse matrix with this pattern.
            dense: (column_count, dimension).

        Returns:
            (row_count, dimension).
        """
        return embedding_bag(
            self.column_indices,
            dense.contiguous(),
            self.offsets,
            mode="sum",
            per_sample_weights=values,
            include_last_offset=True,
        )


class RowMean:
    """A constant row-normalized matrix: `self @ dense` averages the rows of `dense` that each row selects.

    Args:
        pattern: The pattern of the matrix.
        transposed: The transpose of `pattern`, which torch would otherwise build in every backward pass.
    """

    def __init__(self, pattern: SparsityPattern, transposed: SparsityPattern) -> None:
        self.pattern = pattern
        self.transposed = transposed
        degrees = np.diff(pattern.matrix.indptr)
        self._row_weights = 1 / np.maximum(degrees, 1).astype(np.float32)
        self.values = torch.as_tensor(self._row_weights.repeat(degrees), device=pattern.device)

    @cached_property
    def transposed_values(self) -> Tensor:
        """The `values` in the entry order of `transposed`."""
        return gather_rows(self.values.new_tensor(self._row_weights), self.transposed.column_indices)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _MeanProduct.apply(self, dense)


class _MeanProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, mean: RowMean, dense: Tensor) -> Tensor:
        ctx.mean = mean
        return mean.pattern.multiply(mean.values, dense.detach())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, ctx.mean.transposed.multiply(ctx.mean.transposed_values, gradient.detach())


def compute_edge_dots(pattern: SparsityPattern, left: Tensor, right: Tensor) -> Tensor:
    """Compute `left[row] . right[column]` for each entry of `pattern`, without storing a vector per entry.

    Args:
        pattern: The (row, column) pairs.
        left: (row_count, dimension).
        right: (column_count, dimension).

    Returns:
        (entry_count,).
    """
    return _EdgeDotProducts.apply(pattern, left, right)


class _EdgeDotProducts(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pattern: SparsityPattern, left: Tensor, right: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(left, right)
        dots = left.new_empty(len(pattern.row_indices))
        chunk_size = _ENTRIES_PER_GATHER[left.device.type]
        for start in range(0, len(dots), chunk_size):
            entries = slice(start, start + chunk_size)
            products = gather_rows(left, pattern.row_indices[entries])
            products.mul_(gather_rows(right, pattern.column_indices[entries]))
            dots[entries] = products.sum(dim=1)
        return dots

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        left, right = (tensor.detach() for tensor in ctx.saved_tensors)
        transposed, entry_indices = ctx.pattern.transpose()
        return (
            None,
            ctx.pattern.multiply(gradient.contiguous(), right),
            transposed.multiply(gather_rows(gradient, entry_indices), left),
        )
