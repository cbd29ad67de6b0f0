"""Caches the two-dimensional projection of each model version's most popular items."""

from threading import Lock
from typing import NamedTuple

import numpy as np

from edgewise.data import FloatArray
from edgewise.models.artifact import ModelArtifact
from edgewise.scoring.vector_scorer import VectorScorer
from edgewise.serving.caches.lru import LruCache
from edgewise.serving.tsne import project_to_2d

_MAX_ENTRY_COUNT = 1000
_MAX_POINT_COUNT = 800


class ItemProjection(NamedTuple):
    """Item ids, and their `(item_count, 2)` coordinates in the unit square."""

    item_ids: list[str]
    coordinates: FloatArray


class ProjectionCache:
    """Computes each projection once, and one at a time, because t-SNE competes with requests for the CPU."""

    def __init__(self) -> None:
        self._entries = LruCache[ItemProjection](_MAX_ENTRY_COUNT)
        self._lock = Lock()

    def get_projection(self, weights_id: str, artifact: ModelArtifact) -> ItemProjection:
        """Return the projection of `artifact`, which `weights_id` identifies."""
        with self._lock:
            projection = self._entries.get(weights_id)
            if projection is None:
                projection = _project_popular_items(artifact)
                self._entries.put(weights_id, projection)
            return projection


def _project_popular_items(artifact: ModelArtifact) -> ItemProjection:
    # The shuffle breaks popularity ties independently of the item order.
    shuffled_indices = np.random.default_rng(0).permutation(np.flatnonzero(artifact.scorable_items))
    order = np.argsort(-artifact.popularity[shuffled_indices], kind="stable")
    item_indices = shuffled_indices[order[:_MAX_POINT_COUNT]]
    vectors = artifact.get_scorer(VectorScorer).item_vectors[item_indices]
    return ItemProjection([artifact.item_ids[index] for index in item_indices], project_to_2d(vectors))
