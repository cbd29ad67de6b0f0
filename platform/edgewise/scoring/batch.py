"""Scores all items for many users or items of a dataset, with the same results as serving."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, eye_array

from edgewise.data import BoolArray, Dataset, FloatArray, IndexArray, locate_row_entries
from edgewise.scoring.ivf_index import MAX_RANKING_DEPTH, IvfIndex
from edgewise.scoring.scorer import ScoredItems, Scorer, UserQuery, score_with_fallback
from edgewise.scoring.top_k import MASKED_SCORE, select_top_k, select_top_k_per_row
from edgewise.scoring.vector_scorer import VectorScorer

#: The edges to predict: a user's next items ("interactions") or an item's linked items ("citations").
EdgeKind = Literal["interactions", "citations"]

_SCORES_PER_BLOCK = 2**22
#: With fewer queries per block, the matrix product is limited by memory bandwidth.
_MIN_QUERIES_PER_BLOCK = 64
#: The number of users whose query vectors are computed at a time.
_USERS_PER_BLOCK = 2000


def get_row_indices(matrix: csr_array, row: int) -> IndexArray:
    """Return the column indices of the stored entries in one row of `matrix`."""
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def build_user_query(dataset: Dataset, user_index: int, user_vectors: FloatArray | None = None) -> UserQuery:
    """Return the query for a user of `dataset`, with their row of `user_vectors` unless that is zero."""
    events = dataset.interactions
    user_slice = events.get_user_slice(user_index)
    vector = None if user_vectors is None else user_vectors[user_index]
    return UserQuery(
        history=events.item_indices[user_slice],
        vector=vector if vector is not None and vector.any() else None,
        weights=events.weights[user_slice],
        times=events.times[user_slice],
        disliked=dataset.dislikes.item_indices[dataset.dislikes.get_user_slice(user_index)],
    )


@dataclass(frozen=True, eq=False)
class BatchScorer:
    """Scores queries by index. A query is a user for "interactions" and an item for "citations".

    Attributes:
        scorer: The model.
        dataset: The source of the histories and links.
        edge_kind: The edges to predict.
        user_vectors: The `(user_count, dimension)` stored vectors, for a scorer that uses them.
        seen: The `(user_count, item_count)` items that count as seen. None means `dataset.seen_items`.
        ivf_index: An index of the scorer's item vectors.
    """

    scorer: Scorer
    dataset: Dataset
    edge_kind: EdgeKind
    user_vectors: FloatArray | None = None
    seen: csr_array | None = None
    ivf_index: IvfIndex | None = None

    @property
    def known_items(self) -> csr_array:
        """The `(query_count, item_count)` edges that the scorer gets as input and that results exclude."""
        if self.edge_kind == "citations":
            return self.dataset.citation_adjacency
        return self.dataset.seen_items if self.seen is None else self.seen

    @cached_property
    def eligible_items(self) -> BoolArray:
        """The `(item_count,)` mask of the items that can be recommended."""
        return self.dataset.has_item_record & self.scorer.get_scorable_items(len(self.dataset.items))

    def iterate_scores(self, query_indices: IndexArray) -> Iterator[tuple[int, FloatArray]]:
        """Yield each query index with its `(item_count,)` scores, computed in blocks of bounded memory."""
        block_size = max(_MIN_QUERIES_PER_BLOCK, _SCORES_PER_BLOCK // len(self.dataset.items))
        for start in range(0, len(query_indices), block_size):
            block = query_indices[start : start + block_size]
            yield from zip(block.tolist(), self._score_block(block), strict=True)

    def find_top_k(self, query_indices: IndexArray, k: int, exclude_known: bool = True) -> list[ScoredItems]:
        """Return the `k` best eligible items of each query with their scores, highest first.

        The IVF index or the scorer's own retrieval is tried first. All items are scored only for the queries
        for which that yields fewer than `k` items.
        """
        excluded = self.known_items if exclude_known else csr_array(self.known_items.shape, dtype=bool)
        if self.edge_kind == "citations":
            excluded = csr_array(excluded + eye_array(len(self.dataset.items)))
        retrieve = self._search_index if self.ivf_index and len(query_indices) else self._retrieve_with_scorer
        results = {
            query_index: (item_indices, scores)
            for query_index, (item_indices, scores) in retrieve(query_indices, k, excluded)
            if len(item_indices) == k
        }
        ineligible_indices = np.flatnonzero(~self.eligible_items)
        remaining_indices = query_indices[~np.isin(query_indices, list(results))]
        for query_index, scores in self.iterate_scores(remaining_indices):
            scores[ineligible_indices] = MASKED_SCORE
            scores[get_row_indices(excluded, query_index)] = MASKED_SCORE
            item_indices = select_top_k(scores, k)
            results[query_index] = item_indices, scores[item_indices]
        return [results[query_index] for query_index in query_indices.tolist()]

    def _retrieve_with_scorer(
        self, query_indices: IndexArray, k: int, excluded: csr_array
    ) -> Iterator[tuple[int, ScoredItems]]:
        if self.edge_kind != "interactions":
            return
        for user_index in query_indices.tolist():
            retrieved = self.scorer.retrieve_top_items(self._build_query(user_index))
            if retrieved is None:
                return
            item_indices, scores = retrieved
            is_excluded = np.isin(item_indices, get_row_indices(excluded, user_index))
            is_allowed = self.eligible_items[item_indices] & ~is_excluded
            order = np.lexsort((item_indices, -scores))
            order = order[is_allowed[order]][:k]
            yield user_index, (item_indices[order], scores[order])

    def _search_index(
        self, query_indices: IndexArray, k: int, excluded: csr_array
    ) -> Iterator[tuple[int, ScoredItems]]:
        assert self.ivf_index and isinstance(self.scorer, VectorScorer)
        if k > MAX_RANKING_DEPTH:
            return
        vectors = self._compute_query_vectors(self.scorer, query_indices)
        if vectors is None:
            return
        for group, candidate_indices in self.ivf_index.iterate_query_groups(vectors):
            group = group[vectors[group].any(axis=1)]
            candidate_indices = candidate_indices[self.eligible_items[candidate_indices]]
            if len(candidate_indices) < k:
                continue
            scores = self.scorer.compute_cosines(vectors[group], candidate_indices)

            rows, entry_indices = locate_row_entries(excluded, query_indices[group])
            excluded_indices = excluded.indices[entry_indices]
            columns = candidate_indices.searchsorted(excluded_indices).clip(max=len(candidate_indices) - 1)
            is_candidate = candidate_indices[columns] == excluded_indices
            scores[rows[is_candidate], columns[is_candidate]] = MASKED_SCORE
            excluded_counts = np.bincount(rows[is_candidate], minlength=len(group))

            top_columns, top_scores = select_top_k_per_row(scores, k)
            depths = self.ivf_index.compute_ranking_depth(candidate_indices, excluded_counts)
            is_reliable = k + excluded_counts <= depths
            results = zip(candidate_indices[top_columns[is_reliable]], top_scores[is_reliable], strict=True)
            yield from zip(query_indices[group[is_reliable]].tolist(), results, strict=True)

    def _compute_query_vectors(self, scorer: VectorScorer, query_indices: IndexArray) -> FloatArray | None:
        if self.edge_kind == "citations":
            return scorer.item_vectors[query_indices]
        blocks = []
        for start in range(0, len(query_indices), _USERS_PER_BLOCK):
            user_indices = query_indices[start : start + _USERS_PER_BLOCK].tolist()
            vectors = scorer.compute_query_vectors([self._build_query(index) for index in user_indices])
            if vectors is None:
                return None
            blocks.append(vectors)
        return np.concatenate(blocks)

    def _build_query(self, user_index: int) -> UserQuery:
        return build_user_query(self.dataset, user_index, self.user_vectors)

    def _score_block(self, query_indices: IndexArray) -> FloatArray:
        if self.edge_kind == "citations":
            return self.scorer.score_similar_items(query_indices)
        queries = [self._build_query(user_index) for user_index in query_indices.tolist()]
        return score_with_fallback(self.scorer, self.dataset.popularity, queries)[0]
