"""Lazy rankings: iterators over item ids by descending score that sort only as much as is consumed."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import islice

import numpy as np

from edgewise.data import FloatArray, IndexArray
from edgewise.models.artifact import ModelArtifact
from edgewise.scoring.top_k import MASKED_SCORE, select_top_k

#: Distinct item ids with their scores, best first.
type ScoredIds = Iterator[tuple[str, float]]
#: Starts an iteration from the top: over all items for None, or else over the allowed ids in the same order.
type Ranking = Callable[[Collection[str] | None], ScoredIds]

_INITIAL_TOP_K = 32
_INITIAL_SEARCH_LIMIT = 100
_GROWTH_FACTOR = 16


def rank_by_score(artifact: ModelArtifact, scores: FloatArray, excluded_ids: Iterable[str] = ()) -> Ranking:
    """Rank all items.

    Args:
        artifact: Maps item indices to ids.
        scores: Shape `(item_count,)`. Excluded and unscorable items are masked in place.
        excluded_ids: Items to omit.
    """
    scores[artifact.unscorable_indices] = MASKED_SCORE
    scores[artifact.items.get_indices(excluded_ids)] = MASKED_SCORE

    def iterate_ranking(allowed_ids: Collection[str] | None) -> ScoredIds:
        allowed_indices = None if allowed_ids is None else np.sort(artifact.items.get_indices(allowed_ids))
        allowed_scores = scores if allowed_indices is None else scores[allowed_indices]
        yielded_count = 0
        k = _INITIAL_TOP_K
        while len(top_indices := select_top_k(allowed_scores, k)[yielded_count:]):
            item_indices = top_indices if allowed_indices is None else allowed_indices[top_indices]
            yield from _zip_ids_and_scores(artifact, item_indices, allowed_scores[top_indices])
            yielded_count += len(top_indices)
            k *= _GROWTH_FACTOR

    return iterate_ranking


def rank_candidates(
    artifact: ModelArtifact,
    candidate_indices: IndexArray,
    scores: FloatArray,
    excluded_ids: Iterable[str] = (),
) -> Ranking:
    """Rank the scorable candidates by `scores`, of shape `(candidate_count,)`. Ties go to the lower index."""
    order = np.lexsort((candidate_indices, -scores))
    order = order[artifact.scorable_items[candidate_indices[order]]]
    excluded_id_set = set(excluded_ids)

    def iterate_ranking() -> ScoredIds:
        scored_ids = _zip_ids_and_scores(artifact, candidate_indices[order], scores[order])
        return (scored_id for scored_id in scored_ids if scored_id[0] not in excluded_id_set)

    return partial(_select_allowed, iterate_ranking)


def rank_candidates_first(
    artifact: ModelArtifact,
    candidate_indices: IndexArray,
    scores: FloatArray,
    score_all_items: Callable[[], FloatArray],
    excluded_ids: list[str],
) -> Ranking:
    """Rank the retrieved candidates, followed by all other items.

    Args:
        artifact: Maps item indices to ids.
        candidate_indices: The retrieved items.
        scores: Their scores, shape `(candidate_count,)`.
        score_all_items: Returns scores of shape `(item_count,)`. It is called only if the candidates are
            exhausted, and its scores are clipped to the lowest candidate score.
        excluded_ids: Items to omit.
    """
    candidate_ranking = rank_candidates(artifact, candidate_indices, scores, excluded_ids)
    max_score = float(scores.min(initial=np.inf))

    @cache
    def rank_remaining_items() -> Ranking:
        candidate_ids = [artifact.item_ids[index] for index in candidate_indices.tolist()]
        return rank_by_score(artifact, score_all_items(), excluded_ids + candidate_ids)

    def iterate_ranking(allowed_ids: Collection[str] | None) -> ScoredIds:
        yield from candidate_ranking(allowed_ids)
        for item_id, score in rank_remaining_items()(allowed_ids):
            yield item_id, min(score, max_score)

    return iterate_ranking


def sort_by_score(scores_by_id: Mapping[str, float]) -> list[tuple[str, float]]:
    """Return the ids and scores by descending score, with ties ordered by id."""
    return sorted(scores_by_id.items(), key=lambda scored_id: (-scored_id[1], scored_id[0]))


def rank_score_mapping(scores_by_id: Mapping[str, float]) -> Ranking:
    """Rank the keys of `scores_by_id`."""
    return partial(_select_allowed, sort_by_score(scores_by_id).__iter__)


def rank_search_results(search: Callable[[int], Mapping[str, float]]) -> Ranking:
    """Rank the results of `search`, repeating it with a larger limit whenever they are exhausted.

    Args:
        search: Takes a limit, and returns the scores of approximately that many top items. The scores of
            results from a later call are clipped, so that they never outrank earlier results.
    """
    cached_search = cache(search)

    def iterate_ranking() -> ScoredIds:
        yielded_ids: set[str] = set()
        limit = _INITIAL_SEARCH_LIMIT
        max_score = np.inf
        while True:
            scores_by_id = cached_search(limit)
            for item_id, score in sort_by_score(scores_by_id):
                if item_id not in yielded_ids:
                    max_score = min(max_score, score)
                    yield item_id, max_score
            if len(scores_by_id) < limit:
                return
            yielded_ids.update(scores_by_id)
            limit *= _GROWTH_FACTOR

    return partial(_select_allowed, iterate_ranking)


def _zip_ids_and_scores(artifact: ModelArtifact, item_indices: IndexArray, scores: FloatArray) -> ScoredIds:
    return zip(map(artifact.item_ids.__getitem__, item_indices.tolist()), scores.tolist(), strict=True)


def _select_allowed(
    iterate_ranking: Callable[[], ScoredIds], allowed_ids: Collection[str] | None
) -> ScoredIds:
    if allowed_ids is None:
        return iterate_ranking()
    return islice(
        (scored_id for scored_id in iterate_ranking() if scored_id[0] in allowed_ids), len(allowed_ids)
    )
