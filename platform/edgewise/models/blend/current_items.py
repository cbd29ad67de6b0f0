"""The item data of a blend, including the items that were added or changed after training."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgewise.data import BoolArray, FloatArray, IndexArray, build_binary_matrix
from edgewise.models.blend.arrays import replace_sparse_rows, select_top_items, take_rows
from edgewise.models.blend.citation_graph import CitationGraph
from edgewise.models.blend.embeddings import EmbeddingSpace
from edgewise.models.blend.item_encoding import ItemEncoder, VectorSegments
from edgewise.models.blend.item_tables import ItemTables
from edgewise.models.blend.tfidf import TfidfMatrix
from edgewise.scoring.vector_scorer import ContentScorer, VectorScorer

#: Enough to fill 150 candidates for a history of 400 popular items.
_POPULAR_ITEM_COUNT = 550


@dataclass(frozen=True, eq=False)
class CurrentItems:
    """Merges the trained tables with the content in the item vectors. Each result is computed on first use.

    Attributes:
        tables: The tables as of training.
        item_vectors: The `(item_count, dimension)` vectors in the format of `item_encoding`.
        trained_auxiliary_scorer: The auxiliary model as of training.
    """

    tables: ItemTables
    item_vectors: FloatArray
    trained_auxiliary_scorer: VectorScorer | None

    @property
    def item_count(self) -> int:
        """The number of items, including those that were added after training."""
        return len(self.item_vectors)

    @cached_property
    def updated_items(self) -> IndexArray:
        """The sorted indices of the items that were added or changed after training."""
        return np.flatnonzero(self.item_vectors[:, 0]).astype(np.int32)

    @cached_property
    def new_items(self) -> IndexArray:
        """Those of `updated_items` that were absent or placeholders at training time."""
        had_record = take_rows(np.append(self.tables.has_item_record, False), self.updated_items)
        return self.updated_items[~had_record]

    @cached_property
    def is_servable(self) -> BoolArray:
        """The `(item_count,)` mask of the items that can be candidates."""
        added_count = self.item_count - self.tables.item_count
        is_servable = np.pad(self.tables.has_item_record, (0, added_count), constant_values=True)
        is_servable[self.updated_items] = True
        return is_servable

    @cached_property
    def popular_items(self) -> IndexArray:
        """The most popular items, in descending order."""
        indices = np.flatnonzero(self.tables.has_item_record).astype(np.int32)
        return select_top_items(indices, self.tables.popularity[indices], _POPULAR_ITEM_COUNT)

    @cached_property
    def score_floors(self) -> FloatArray:
        """The `(item_count,)` normalized retrieval score of an item that no generator retrieves."""
        popularity = take_rows(self.tables.popularity, np.arange(self.item_count, dtype=np.int32))
        return popularity * np.float32(0.02) + np.float32(1e-4)

    @cached_property
    def log_score_floors(self) -> FloatArray:
        """The logarithm of `score_floors`."""
        return np.log(self.score_floors)

    @cached_property
    def tfidf_matrix(self) -> TfidfMatrix | None:
        """The TF-IDF vectors, if the blend has a TF-IDF model."""
        if self.tables.tfidf is None:
            return None
        return self.tables.tfidf.build_matrix(self.item_count, self.updated_items, self._segments.terms)

    @cached_property
    def sentence_space(self) -> EmbeddingSpace | None:
        """The sentence embeddings, if the blend uses them."""
        if self.tables.sentence_embeddings is None:
            return None
        space = self.tables.sentence_embeddings.space
        if not len(self.updated_items):
            return space
        updated_vectors = self._segments.sentence_vectors
        return EmbeddingSpace(
            space.item_vectors.with_rows(self.item_count, self.updated_items, updated_vectors)
        )

    @cached_property
    def citation_graph(self) -> CitationGraph | None:
        """The graph of a blend of citations. The links of a new paper count as its references."""
        if self.tables.references is None:
            return None
        packed_links = self._segments.links[self.updated_items.searchsorted(self.new_items)]
        rows, columns = packed_links.nonzero()
        targets = packed_links[rows, columns].astype(np.int32) - 1
        shape = len(packed_links), self.item_count
        new_references = build_binary_matrix(rows.astype(np.int32), targets, shape).astype(bool)
        references = replace_sparse_rows(
            self.tables.references, self.item_count, self.new_items, new_references
        )
        return CitationGraph(references, references.T.tocsr())

    @cached_property
    def auxiliary_scorer(self) -> VectorScorer | None:
        """The auxiliary model, with the updated items if it can embed them."""
        scorer = self.trained_auxiliary_scorer
        added_count = self.item_count - self.tables.item_count
        if not isinstance(scorer, ContentScorer) or not (added_count or len(self.updated_items)):
            return scorer
        item_vectors = np.pad(scorer.item_vectors, ((0, added_count), (0, 0)))
        item_vectors[self.updated_items] = self._segments.auxiliary_vectors
        return replace(scorer, item_vectors=item_vectors)

    @cached_property
    def _segments(self) -> VectorSegments:
        encoder = ItemEncoder(self.tables, self.trained_auxiliary_scorer)
        return encoder.split_vectors(self.item_vectors[self.updated_items])
