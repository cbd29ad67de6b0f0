"""Item embeddings that are quantized to one byte per element."""

from dataclasses import dataclass

import numpy as np

from edgewise.data import FloatArray, IndexArray, normalize_rows
from edgewise.models.blend.arrays import append_padding_row, take_rows

_MAX_CODE = 127


@dataclass(frozen=True, eq=False)
class QuantizedMatrix:
    """A float matrix with a padding row. Indexing it returns dequantized rows.

    Attributes:
        codes: The `(row_count + 1, dimension)` int8 elements.
        scales: The `(row_count + 1,)` factor of each row.
    """

    codes: np.ndarray
    scales: FloatArray

    @classmethod
    def from_floats(cls, matrix: FloatArray) -> QuantizedMatrix:
        """Quantize a `(row_count, dimension)` matrix."""
        scales = (np.abs(matrix).max(axis=1, initial=0) / _MAX_CODE).astype(np.float32)
        codes = np.rint(matrix / np.where(scales == 0, 1, scales)[:, None]).astype(np.int8)
        return cls(append_padding_row(codes), append_padding_row(scales))

    def __getitem__(self, indices: IndexArray) -> FloatArray:
        return take_rows(self.codes, indices) * take_rows(self.scales, indices)[:, None]

    def with_rows(self, row_count: int, row_indices: IndexArray, new_rows: FloatArray) -> QuantizedMatrix:
        """Return a copy that is extended with zero rows to `row_count` and has `new_rows` at `row_indices`."""
        all_indices = np.arange(row_count + 1, dtype=np.int32)
        codes = take_rows(self.codes, all_indices)
        scales = take_rows(self.scales, all_indices)
        quantized = QuantizedMatrix.from_floats(new_rows)
        codes[row_indices] = quantized.codes[:-1]
        scales[row_indices] = quantized.scales[:-1]
        return QuantizedMatrix(codes, scales)


@dataclass(frozen=True, eq=False)
class EmbeddingSpace:
    """Item embeddings.

    Attributes:
        item_vectors: The vectors of items as candidates.
        query_vectors: The vectors of items as part of a history, if they differ from `item_vectors`.
    """

    item_vectors: QuantizedMatrix
    query_vectors: QuantizedMatrix | None = None

    def compute_cosines(
        self, history_indices: IndexArray, weightings: FloatArray, item_indices: IndexArray
    ) -> FloatArray:
        """Multiply each item's vector with normalized weighted sums of the history's vectors.

        Args:
            history_indices: The items to sum.
            weightings: Their `(weighting_count, len(history_indices))` weights.
            item_indices: The items to score.

        Returns:
            A `(weighting_count, len(item_indices))` array.
        """
        history_vectors = (self.query_vectors or self.item_vectors)[history_indices]
        return normalize_rows(weightings @ history_vectors) @ self.item_vectors[item_indices].T


@dataclass(frozen=True, eq=False)
class SentenceEmbeddings:
    """The output of a pretrained sentence encoder, reduced in dimension.

    Attributes:
        encoder_name: The name of the encoder.
        projection: The `(encoder_dimension, dimension)` matrix that is applied to the encoder's output.
        space: The projected and normalized vectors of the trained items.
    """

    encoder_name: str
    projection: FloatArray
    space: EmbeddingSpace
