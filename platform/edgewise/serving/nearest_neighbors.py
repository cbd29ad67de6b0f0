"""Nearest-neighbor rankings, approximate if the model version has an IVF index and exact otherwise."""

from edgewise.data import FloatArray
from edgewise.models.artifact import ModelArtifact
from edgewise.scoring.top_k import select_top_k
from edgewise.scoring.vector_scorer import VectorScorer
from edgewise.serving.ordering import Ranking, rank_by_score, rank_candidates_first


def rank_by_cosine(artifact: ModelArtifact, vector: FloatArray, excluded_ids: list[str]) -> Ranking | None:
    """Rank items by cosine similarity to `vector`, of shape `(dimension,)`. Return None for a zero vector."""
    if not vector.any():
        return None
    scorer = artifact.get_scorer(VectorScorer)

    def score_all_items() -> FloatArray:
        return scorer.compute_cosines(vector[None])[0]

    if artifact.ivf_index is None:
        return rank_by_score(artifact, score_all_items(), excluded_ids)
    candidate_indices = artifact.ivf_index.find_candidates(vector)
    (scores,) = scorer.compute_cosines(vector[None], candidate_indices)
    depth = int(artifact.ivf_index.compute_ranking_depth(candidate_indices, len(excluded_ids)))
    top_indices = select_top_k(scores, max(depth, 1))
    return rank_candidates_first(
        artifact, candidate_indices[top_indices], scores[top_indices], score_all_items, excluded_ids
    )


def rank_similar_items(artifact: ModelArtifact, item_id: str, excluded_ids: list[str]) -> Ranking | None:
    """Rank the other items by similarity to `item_id`. Return None if the model has no representation of it."""
    item_indices = artifact.items.get_indices([item_id])
    if not len(item_indices):
        return None
    scorer = artifact.get_scorer(VectorScorer)
    excluded_ids = [item_id, *excluded_ids]
    if scorer.is_indexable:
        return rank_by_cosine(artifact, scorer.item_vectors[item_indices[0]], excluded_ids)
    (scores,) = scorer.score_similar_items(item_indices)
    return rank_by_score(artifact, scores, excluded_ids) if scores.any() else None
