"""Rank-based relevance and item similarity for diversification, on one scale for all models."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from edgewise.serving.context import ServingContext
from edgewise.serving.model_selection import list_capable_versions
from edgewise.serving.nearest_neighbors import rank_similar_items
from edgewise.serving.results import ScoredItem
from edgewise.storage.registry.catalogs import Catalog

#: The rank at which relevance is 0.5.
HALF_RELEVANCE_RANK = 10
_NEIGHBOR_COUNT = 100


def compute_relevance[T: (float, np.ndarray)](rank: T) -> T:
    """Map a zero-based rank to (0, 1]. Ranks replace scores, because score scales differ between models."""
    return 1 / (1 + rank / HALF_RELEVANCE_RANK)


def compute_similarities(
    context: ServingContext, catalog: Catalog, item: ScoredItem, candidates: Sequence[ScoredItem]
) -> list[float]:
    """Return each candidate's similarity to `item`, from 0 to 1.

    It is the larger of the Jaccard index of their categories and a function of the candidate's rank among the
    nearest neighbors of `item`.
    """
    neighbor_similarities = _compute_neighbor_similarities(context, catalog, item["id"])
    categories = set(item.get("categories", ()))

    def compute_jaccard_index(other: Sequence[str]) -> float:
        return len(categories.intersection(other)) / len(categories.union(other)) if categories else 0

    return [
        max(
            neighbor_similarities.get(candidate["id"], 0),
            compute_jaccard_index(candidate.get("categories", ())),
        )
        for candidate in candidates
    ]


def _compute_neighbor_similarities(
    context: ServingContext, catalog: Catalog, item_id: str
) -> dict[str, float]:
    # A model with indexed vectors is preferred, because it is the fastest.
    version = min(
        list_capable_versions(catalog, "similar"), key=lambda version: not version.indexed, default=None
    )
    if version is None:
        return {}
    ranking = rank_similar_items(context.get_artifact(catalog, version), item_id, [])
    if ranking is None:
        return {}
    neighbors = islice(ranking(None), _NEIGHBOR_COUNT)
    return {neighbor_id: compute_relevance(rank / 2) for rank, (neighbor_id, _) in enumerate(neighbors)}
