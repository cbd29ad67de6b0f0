"""Serves a trained GLORY network on NumPy arrays, with transition graphs that change after training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from edgewise.data import BoolArray, FloatArray, IndexArray
from edgewise.models.glory.network import GloryNetwork, gather_neighbor_entities
from edgewise.models.news.articles import ArticleBatch
from edgewise.models.news.neighbors import NeighborTable
from edgewise.models.news.scorer import CandidateScorer, NewsScorer
from edgewise.scoring.transitions import TransitionScorer


@dataclass(frozen=True, eq=False)
class GloryScorer(NewsScorer, TransitionScorer):
    """The GLORY scorer. An item vector packs the title, the entity views and the content embedding.

    The stored global entity view reflects the entity graph at encoding time. It is recomputed for a trained,
    unedited item if one of its entities has different neighbors now.

    Attributes:
        predecessors: The news graph: the items clicked directly before each item.
        entity_neighbors: The entity graph.
        mentioned_entities: `(trained_item_count, MAX_MENTION_COUNT)`.
        vector_fingerprints: The last coordinate of each trained item's vector, which changes with an edit.
        has_changed_neighbors: `(entity_count,)`, whether an entity's neighbors have changed since training.
    """

    network: GloryNetwork
    predecessors: NeighborTable | None
    entity_neighbors: NeighborTable | None
    mentioned_entities: IndexArray
    vector_fingerprints: FloatArray
    has_changed_neighbors: BoolArray

    def with_neighbors(
        self, item_neighbors: Mapping[int, IndexArray], entity_neighbors: Mapping[str, Sequence[str]]
    ) -> Self:
        """Return a copy in which the given nodes have these neighbors. Unknown entities are ignored."""
        predecessors = self.predecessors.replace_neighbors(item_neighbors) if self.predecessors else None
        entity_table = self.preprocessor.entity_table
        if not (self.entity_neighbors and entity_table):
            return replace(self, predecessors=predecessors)
        vocabulary = entity_table.vocabulary
        neighbors_by_entity = {
            vocabulary.index_by_id[entity_id]: vocabulary.get_indices(neighbor_ids)
            for entity_id, neighbor_ids in entity_neighbors.items()
            if entity_id in vocabulary
        }
        updated_neighbors = self.entity_neighbors.replace_neighbors(neighbors_by_entity)
        is_changed = (updated_neighbors.neighbor_indices != self.entity_neighbors.neighbor_indices).any(
            axis=1
        )
        return replace(
            self,
            predecessors=predecessors,
            entity_neighbors=updated_neighbors,
            has_changed_neighbors=self.has_changed_neighbors | is_changed,
        )

    def _get_predecessors(self) -> NeighborTable | None:
        return self.predecessors

    def _encode_articles(self, articles: ArticleBatch) -> list[FloatArray]:
        return self.network.encode_articles(articles, self.entity_neighbors)

    def _create_candidate_scorer(
        self, history_indices: IndexArray, history_mask: BoolArray
    ) -> CandidateScorer:
        tree = self.network.build_tree(history_indices[0], self.predecessors)
        segments_by_level = [self._unpack_items(level) for level in tree.levels]
        titles_by_level = [segments[0] for segments in segments_by_level]
        entity_views = segments_by_level[0][1:-1]
        history = self.network.encode_history_items(titles_by_level, tree, entity_views)
        positions = np.arange(len(history), dtype=np.int32)
        user = self.network.user_encoder(history, positions[None], history_mask.sum(1, dtype=np.int32))[0]
        return lambda item_indices, segments: self._get_candidate_embeddings(item_indices, segments) @ user

    @cached_property
    def _candidate_cache(self) -> tuple[FloatArray, BoolArray]:
        """The candidate embeddings, which do not depend on the user, and which of them are computed."""
        item_count = len(self.item_vectors)
        return np.empty((item_count, self.layout.dimensions[0]), np.float32), np.zeros(item_count, bool)

    def _get_candidate_embeddings(self, item_indices: IndexArray, segments: list[FloatArray]) -> FloatArray:
        embeddings, is_cached = self._candidate_cache
        is_missing = ~is_cached[item_indices]
        if is_missing.any():
            missing_indices = item_indices[is_missing]
            titles, *entity_views = (segment[is_missing] for segment in segments[:-1])
            self._refresh_global_entity_view(missing_indices, entity_views)
            embeddings[missing_indices] = self.network.encode_candidates(titles, entity_views)
            is_cached[missing_indices] = True
        return embeddings[item_indices]

    def _refresh_global_entity_view(self, item_indices: IndexArray, entity_views: list[FloatArray]) -> None:
        """Recompute the stale rows of `entity_views[1]` in place."""
        encoder = self.network.global_entity_encoder
        entity_table = self.preprocessor.entity_table
        if not (encoder and entity_table and self.entity_neighbors):
            return
        trained_positions = np.flatnonzero(item_indices < len(self.vector_fingerprints))
        trained_indices = item_indices[trained_positions]
        mentioned_entities = self.mentioned_entities[trained_indices]
        is_unedited = self.item_vectors[trained_indices, -1] == self.vector_fingerprints[trained_indices]
        is_stale = is_unedited & self.has_changed_neighbors[mentioned_entities].any(axis=1)
        if is_stale.any():
            neighbor_entities = gather_neighbor_entities(mentioned_entities[is_stale], self.entity_neighbors)
            entity_views[1][trained_positions[is_stale]] = encoder(entity_table.embeddings, neighbor_entities)
