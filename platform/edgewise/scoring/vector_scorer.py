"""Scorers that embed items in a vector space in which similarity is the cosine."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from edgewise.data import BoolArray, FloatArray, IndexArray, normalize_rows
from edgewise.scoring.scorer import ItemContent, Scorer, UserQuery


@dataclass(frozen=True, eq=False)
class VectorScorer(Scorer):
    """Scores an item by the cosine between its embedding and the user's.

    Attributes:
        item_vectors: The `(item_count, dimension)` embeddings that are written to the graph. A row has unit
            length, or is zero if the model cannot embed the item. Such an item is never recommended.
        is_indexable: Whether the cosine ranks as the model does, so that the vectors can be exported and indexed.
    """

    item_vectors: FloatArray
    is_indexable: ClassVar[bool] = True

    def compute_user_vectors(self, queries: Sequence[UserQuery]) -> FloatArray:
        """Return `(query_count, dimension)` unit or zero vectors: the stored one, else the history's mean."""
        vectors = [
            self.item_vectors[query.history].sum(axis=0) if query.vector is None else query.vector
            for query in queries
        ]
        return normalize_rows(np.array(vectors, np.float32))

    def score(self, queries: Sequence[UserQuery], candidate_indices: IndexArray | None = None) -> FloatArray:
        """Return the cosine between each user and each candidate."""
        return self.compute_cosines(self.compute_user_vectors(queries), candidate_indices)

    def compute_query_vectors(self, queries: Sequence[UserQuery]) -> FloatArray | None:
        """Compute the vectors with which to search an index of `item_vectors`.

        Returns:
            `(query_count, dimension)` vectors whose products with `item_vectors` equal the result of
            `score_with_fallback`. None if a subclass overrides `score`, because there are no such vectors then.
        """
        if type(self).score is not VectorScorer.score:
            return None
        vectors = self.compute_user_vectors(queries)
        for vector, query in zip(vectors, queries, strict=True):
            if len(query.disliked) and vector.any():
                vector -= query.dislike_penalty * self.compute_user_vectors([UserQuery(query.disliked)])[0]
        return vectors

    def get_scorable_items(self, item_count: int) -> BoolArray:
        """Return the mask of the items that have an embedding."""
        return np.asarray(self.item_vectors.any(axis=1))

    def score_similar_items(self, item_indices: IndexArray) -> FloatArray:
        """Return `(len(item_indices), item_count)` cosines. The row of an item without an embedding is zero."""
        return self.compute_cosines(self.item_vectors[item_indices])

    def compute_cosines(self, vectors: FloatArray, candidate_indices: IndexArray | None = None) -> FloatArray:
        """Return the `(len(vectors), candidate_count)` cosines of unit vectors to candidates, or to all items."""
        if candidate_indices is None:
            return vectors @ self.item_vectors.T
        return vectors @ self.item_vectors.take(candidate_indices, axis=0).T


@dataclass(frozen=True, eq=False)
class ContentScorer(VectorScorer):
    """A scorer that can embed items that were added after training, and drafts that are not in the catalog.

    Serving appends new items to `item_vectors`. `ItemContent.linked_items` and `UserQuery.history` can therefore
    contain indices beyond the end of the scorer's other per-item arrays.
    """

    @abstractmethod
    def encode(self, contents: Sequence[ItemContent]) -> FloatArray:
        """Return `(len(contents), dimension)` unit vectors, or zero where the model can use no content."""

    def encode_queries(self, contents: Sequence[ItemContent]) -> FloatArray:
        """Embed like `encode`, for content that is only used as a search query and is not stored."""
        return self.encode(contents)

    def score_similar_to_content(self, contents: Sequence[ItemContent]) -> FloatArray:
        """Return `(len(contents), item_count)` similarities. For a draft paper, they rank what it should cite."""
        return self.compute_cosines(self.encode_queries(contents))
