"""Packs all of an article's embeddings into the one unit vector that the graph stores, invertibly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgewise.data import FloatArray, normalize_rows

#: A constant appended before normalization. It is too small to affect a cosine, and its normalized value
#: gives the norm that unpacking has to restore.
_NORM_REFERENCE = np.float32(0.02)


@dataclass(frozen=True, eq=False)
class VectorLayout:
    """The segments of an item vector, which are scaled and concatenated.

    Attributes:
        dimensions: The dimension of each segment.
        scales: `(sum(dimensions),)`, the factor of each column.
    """

    dimensions: list[int]
    scales: FloatArray

    @classmethod
    def from_segments(cls, segments: Sequence[FloatArray], target_norms: Sequence[float]) -> VectorLayout:
        """Scale each segment's root mean square norm to its target, which sets its weight in a cosine."""
        norms = []
        for segment in segments:
            nonzero_count = max(1, segment.any(axis=1).sum())
            norms.append(np.sqrt(np.square(segment).sum() / nonzero_count) or 1)
        dimensions = [segment.shape[1] for segment in segments]
        return cls(dimensions, np.repeat(np.divide(target_norms, norms), dimensions).astype(np.float32))

    def pack_segments(self, segments: Sequence[FloatArray]) -> FloatArray:
        """Return `(article_count, sum(dimensions) + 1)` unit vectors. All-zero segments give a zero vector."""
        scaled = np.hstack(segments) * self.scales
        return normalize_rows(np.hstack([scaled, _NORM_REFERENCE * scaled.any(axis=1, keepdims=True)]))

    def unpack_vectors(self, vectors: FloatArray) -> list[FloatArray]:
        """Invert `pack_segments`."""
        references = vectors[:, -1:]
        columns = vectors[:, :-1] * (_NORM_REFERENCE / np.where(references == 0, 1, references))
        columns /= self.scales
        return np.split(columns, np.cumsum(self.dimensions[:-1]), axis=1)
