"""A linear term that is added to the network's score. The `cues` setting enables it.

Its features cover what a network cannot learn from a small log, and what titles do not contain.
"""

from dataclasses import dataclass

import numpy as np

from edgewise.data import BoolArray, FloatArray, IndexArray
from edgewise.models.news.neighbors import NeighborTable

#: In a recency-weighted mean, the weight of a click relative to the next later click.
_RECENCY_DECAY = np.float32(0.7)


@dataclass(frozen=True, eq=False)
class RankingBatch:
    """Users' click histories, with the candidates to score for each user.

    Attributes:
        history_indices: `(user_count, history_length)` item indices, latest first, right-padded.
        history_mask: `(user_count, history_length)`, false at padding.
        candidate_indices: `(user_count, candidate_count)` item indices.
    """

    history_indices: IndexArray
    history_mask: BoolArray
    candidate_indices: IndexArray


@dataclass(frozen=True, eq=False)
class LinearTerm:
    """The fitted linear term.

    Attributes:
        weights: `(feature_count,)`, in the order of `compute_linear_features`.
        item_statistics: `(item_count, statistic_count)`, as of the end of the training data.
    """

    weights: FloatArray
    item_statistics: FloatArray


def compute_linear_features(
    batch: RankingBatch,
    history_embeddings: FloatArray,
    candidate_embeddings: FloatArray,
    title_dimension: int,
    item_statistics: FloatArray,
    predecessors: NeighborTable | None,
) -> FloatArray:
    """Compute the features of each user and candidate. Stored weights depend on their order.

    Args:
        batch: The histories and candidates.
        history_embeddings: `(user_count, history_length, content_dimension)` content embeddings.
        candidate_embeddings: `(user_count, candidate_count, content_dimension)` content embeddings.
        title_dimension: The number of leading columns of a content embedding that embed the title.
        item_statistics: `(item_count, statistic_count)`. An item beyond its end gets zeros.
        predecessors: The items clicked directly before each item. None omits the transition features.

    Returns:
        `(user_count, candidate_count, feature_count)`. The first feature is the mean title cosine.
    """
    mask = batch.history_mask[:, None]
    decay = _RECENCY_DECAY ** np.arange(mask.shape[-1], dtype=np.float32)
    # (user_count, history_length, 2): a product with it gives the uniform and the recency-weighted mean.
    mean_weights = np.concatenate([mask * np.float32(1), mask * decay], 1)
    mean_weights = (mean_weights / np.maximum(mean_weights.sum(-1, keepdims=True), 1)).swapaxes(1, 2)

    history_titles = history_embeddings[..., :title_dimension].swapaxes(1, 2)
    history_categories = history_embeddings[..., title_dimension:].swapaxes(1, 2)
    candidate_categories = candidate_embeddings[..., title_dimension:]
    title_cosines = candidate_embeddings[..., :title_dimension] @ history_titles
    is_same_item = (batch.candidate_indices[..., None] == batch.history_indices[:, None]) & mask
    has_statistics = batch.candidate_indices < len(item_statistics)
    features = [
        title_cosines @ mean_weights,
        (title_cosines * (mask & ~is_same_item)).max(-1, keepdims=True, initial=0),
        candidate_categories @ (history_categories @ mean_weights),
        is_same_item.any(-1, keepdims=True),
        item_statistics[batch.candidate_indices * has_statistics] * has_statistics[..., None],
        candidate_categories,
    ]
    if predecessors is not None:
        features.append(_compute_reciprocal_ranks(batch, predecessors) @ mean_weights)
    return np.concatenate(features, -1, dtype=np.float32)


def _compute_reciprocal_ranks(batch: RankingBatch, predecessors: NeighborTable) -> FloatArray:
    """Return each click's reciprocal rank among each candidate's predecessors, or 0 if it is not one.

    The shape is `(user_count, candidate_count, history_length)`.
    """
    predecessor_indices, mask = predecessors.get_neighbors(batch.candidate_indices)
    reciprocal_ranks = np.zeros((*batch.candidate_indices.shape, batch.history_indices.shape[1]), np.float32)
    for rank in range(predecessor_indices.shape[-1]):
        is_match = (predecessor_indices[..., rank, None] == batch.history_indices[:, None]) & mask[
            ..., rank, None
        ]
        reciprocal_ranks[is_match] = 1 / (1 + rank)
    return reciprocal_ranks
