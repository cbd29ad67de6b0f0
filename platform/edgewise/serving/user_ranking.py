"""Ranks items for one user, falling back to the next model if the preferred one cannot personalize."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgewise.data import FloatArray
from edgewise.models.artifact import ModelArtifact
from edgewise.scoring.scorer import Scorer, UserQuery, score_with_fallback
from edgewise.scoring.vector_scorer import VectorScorer
from edgewise.serving.context import ServingContext
from edgewise.serving.model_selection import select_versions
from edgewise.serving.nearest_neighbors import rank_by_cosine
from edgewise.serving.ordering import Ranking, rank_by_score, rank_candidates, rank_candidates_first
from edgewise.serving.results import RankingSource
from edgewise.serving.user_context import UserContext
from edgewise.storage.graph import datasets
from edgewise.storage.registry.model_version import ModelVersion


class UserRanking(NamedTuple):
    """A ranking, the version that produced it, and the response fields that describe that version."""

    version: ModelVersion
    ranking: Ranking
    source: RankingSource


def allows_model_fallback(scorer: Scorer) -> bool:
    """Return whether the next model is tried when `scorer` knows nothing about a user's liked items."""
    return not scorer.handles_dislikes


def rank_for_user(
    context: ServingContext,
    user: UserContext,
    model_name: str | None,
    excluded_ids: list[str],
    allowed_ids: Sequence[str] | None = None,
    *,
    use_retrieval: bool = True,
) -> UserRanking:
    """Rank items with the best model that can personalize for `user`, or else with a cold-start ranking.

    The best model may know none of the user's items, for example because they are newer than its training data,
    while another model has encoded them.

    Args:
        context: The serving state.
        user: The user's events.
        model_name: The only model to use, or None to try all live models, best first.
        excluded_ids: Items to omit.
        allowed_ids: The only items to rank, or None for all.
        use_retrieval: Whether candidate retrieval may replace the scoring of all items. Retrieval can omit the
            user's own items.
    """
    for version in select_versions(user.catalog, "recommend", model_name):
        artifact = context.get_artifact(user.catalog, version)
        query = user.build_query(artifact.items, _fetch_stored_vector(context, user, version, artifact))
        retrieved_ranking = None
        if use_retrieval and allowed_ids is None:
            retrieved_ranking = _rank_by_retrieval(artifact, query, excluded_ids)
        if retrieved_ranking is None:
            ranking, is_cold_start = _rank_exhaustively(artifact, query, allowed_ids, excluded_ids)
        else:
            ranking = retrieved_ranking
            is_cold_start = query.vector is None and not len(query.history)
        source: RankingSource = {"model": version.name, "version": version.version, "fallback": is_cold_start}
        if not is_cold_start:
            return UserRanking(version, ranking, source)
        has_liked_items = user.feedback.liked.any()
        if not (has_liked_items and allows_model_fallback(artifact.scorer)):
            break
    if not (artifact.scorer.handles_dislikes or artifact.scorer.supports_cold_start):
        source["model"] = "popular"
        source["version"] = None
    source["note"] = (
        "The model knows too few of these items." if has_liked_items else "The user has no history."
    )
    return UserRanking(version, ranking, source)


def _fetch_stored_vector(
    context: ServingContext, user: UserContext, version: ModelVersion, artifact: ModelArtifact
) -> FloatArray | None:
    if not artifact.uses_stored_user_vectors or user.user_id is None:
        return None
    (vector,) = datasets.fetch_user_vectors(context.store, user.catalog.name, version, [user.user_id])
    return vector if vector.any() else None


def _rank_by_retrieval(artifact: ModelArtifact, query: UserQuery, excluded_ids: list[str]) -> Ranking | None:
    """Return None if the scorer cannot find its top items for `query` without scoring all items."""
    scorer = artifact.scorer
    top_items = scorer.retrieve_top_items(query)
    if top_items is not None:
        return rank_candidates_first(artifact, *top_items, lambda: scorer.score([query])[0], excluded_ids)
    query_vectors = scorer.compute_query_vectors([query]) if isinstance(scorer, VectorScorer) else None
    return None if query_vectors is None else rank_by_cosine(artifact, query_vectors[0], excluded_ids)


def _rank_exhaustively(
    artifact: ModelArtifact, query: UserQuery, allowed_ids: Sequence[str] | None, excluded_ids: list[str]
) -> tuple[Ranking, bool]:
    """Return the ranking, and whether `query` is a cold start for the scorer."""
    candidate_indices = None
    if allowed_ids is not None:
        allowed_indices = np.unique(artifact.items.get_indices(allowed_ids))
        candidate_indices = allowed_indices[artifact.scorable_items[allowed_indices]]
    (scores,), (is_cold_start,) = score_with_fallback(
        artifact.scorer, artifact.popularity, [query], candidate_indices
    )
    if candidate_indices is None:
        return rank_by_score(artifact, scores, excluded_ids), bool(is_cold_start)
    return rank_candidates(artifact, candidate_indices, scores, excluded_ids), bool(is_cold_start)
