"""The layers of the news networks."""

from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from edgewise.data import BoolArray, IndexArray
from edgewise.models.news.array_ops import Array, convert_like, gather_rows, mask_logits, softmax
from edgewise.models.news.padding import build_length_mask, compact_indices, encode_in_length_buckets


@dataclass(frozen=True, eq=False)
class Linear:
    """An affine layer. `weight` is `(input_dimension, output_dimension)`."""

    weight: Array
    bias: Array

    def __call__(self, inputs: Array) -> Array:
        """Map `(..., input_dimension)` to `(..., output_dimension)`."""
        # Flattening gives one matrix product. NumPy would multiply a stack of matrices one at a time.
        outputs = inputs.reshape(-1, inputs.shape[-1]) @ self.weight + self.bias
        return outputs.reshape(*inputs.shape[:-1], outputs.shape[-1])


@dataclass(frozen=True, eq=False)
class AttentionPooling:
    """Additive attention: the sum of `softmax(query . tanh(W x + b)) x` over the members `x` of a set."""

    hidden_layer: Linear
    query: Array

    def __call__(self, members: Array, mask: BoolArray) -> Array:
        """Map `(set_count, member_count, dimension)` to `(set_count, dimension)`. An empty set gives zero."""
        logits = array_namespace(members).tanh(self.hidden_layer(members)) @ self.query
        weights = softmax(mask_logits(logits, mask)) * convert_like(mask, members)
        return (weights[:, None] @ members)[:, 0]


@dataclass(frozen=True, eq=False)
class SelfAttentionEncoder:
    """Multi-head self-attention over a set, followed by attention pooling.

    Attributes:
        qkv_projection: Outputs the queries, then the keys, then the values of all heads.
    """

    qkv_projection: Linear
    head_count: int
    pooling: AttentionPooling

    def __call__(self, table: Array, member_indices: IndexArray, lengths: IndexArray) -> Array:
        """Encode sets of rows of `table`. Each distinct row is projected once.

        Args:
            table: `(row_count, input_dimension)`.
            member_indices: `(set_count, max_length)`, right-padded.
            lengths: `(set_count,)`.

        Returns:
            `(set_count, dimension)`.
        """
        unique_indices, positions = compact_indices(member_indices)
        projected = self.qkv_projection(gather_rows(table, unique_indices))
        dimension = projected.shape[1] // 3
        head_dimension = dimension // self.head_count
        # With one row per member and head, a gather arranges the heads for the batched products.
        queries, keys, values = (
            projected[:, start : start + dimension].reshape(-1, head_dimension)
            for start in (0, dimension, 2 * dimension)
        )
        queries = queries * head_dimension**-0.5

        def encode_bucket(bucket_positions: IndexArray, bucket_lengths: IndexArray) -> Array:
            mask = build_length_mask(bucket_lengths, bucket_positions.shape[1])
            head_indices = bucket_positions[:, None] * self.head_count + np.arange(self.head_count)[:, None]
            logits = gather_rows(queries, head_indices) @ gather_rows(keys, head_indices).swapaxes(2, 3)
            attended = softmax(mask_logits(logits, mask[:, None, None])) @ gather_rows(values, head_indices)
            return self.pooling(attended.swapaxes(1, 2).reshape(*bucket_positions.shape, dimension), mask)

        return encode_in_length_buckets(encode_bucket, positions, lengths, projected)
