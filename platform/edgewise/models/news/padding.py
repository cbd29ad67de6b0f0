"""Variable-length index sequences as one right-padded `(sequence_count, max_length)` array."""

from collections.abc import Callable, Sequence

import numpy as np
from array_api_compat import array_namespace

from edgewise.data import BoolArray, IndexArray
from edgewise.models.news.array_ops import Array, gather_rows, is_on_gpu

#: Tokens per length bucket: sized for the cache on a CPU, and to amortize kernel launches on a GPU.
_CPU_BUCKET_TOKENS = 2**13
_GPU_BUCKET_TOKENS = 2**16


def pad_sequences(
    sequences: Sequence[Sequence[int] | IndexArray], min_width: int = 1
) -> tuple[IndexArray, IndexArray]:
    """Return the sequences padded with zeros to at least `min_width` columns, and their lengths."""
    lengths = np.array([len(sequence) for sequence in sequences], np.int32)
    padded = np.zeros((len(sequences), int(lengths.max(initial=min_width))), np.int32)
    for row, sequence in zip(padded, sequences, strict=True):
        row[: len(sequence)] = sequence
    return padded, lengths


def build_length_mask(lengths: IndexArray, width: int) -> BoolArray:
    """Return a `(*lengths.shape, width)` mask that is false at padding."""
    return np.arange(width) < lengths[..., None]


def compact_indices(indices: np.ndarray) -> tuple[IndexArray, IndexArray]:
    """Return the sorted unique values of `indices`, and `indices` as positions among those values."""
    unique_indices, positions = np.unique(indices, return_inverse=True)
    return unique_indices, positions.reshape(indices.shape).astype(np.int32)


def encode_in_length_buckets(
    encode_bucket: Callable[[IndexArray, IndexArray], Array],
    sequences: IndexArray,
    lengths: IndexArray,
    reference: Array,
    min_width: int = 1,
) -> Array:
    """Encode padded sequences in buckets of similar length, so that little padding is computed.

    Args:
        encode_bucket: Maps the sequences and lengths of a bucket to one vector per sequence.
        sequences: `(sequence_count, max_length)`.
        lengths: `(sequence_count,)`.
        reference: An array on the device that `encode_bucket` runs on, which determines the bucket size.
        min_width: The minimum number of columns in a bucket.

    Returns:
        The vectors, in the order of `sequences`.
    """
    order = np.argsort(lengths, kind="stable")
    bucket_tokens = _GPU_BUCKET_TOKENS if is_on_gpu(reference) else _CPU_BUCKET_TOKENS
    bucket_numbers = np.maximum(lengths[order], min_width).cumsum() // bucket_tokens
    encoded_buckets = []
    for bucket in np.split(order, np.flatnonzero(np.diff(bucket_numbers)) + 1):
        width = lengths[bucket].max(initial=min_width)
        encoded_buckets.append(encode_bucket(sequences[bucket, :width], lengths[bucket]))
    return gather_rows(array_namespace(reference).concat(encoded_buckets, axis=0), np.argsort(order))
