"""Item similarity from co-occurrence, content and citations. It is not learned and ignores popularity."""

import numpy as np

from edgewise.data import FloatArray, IndexArray
from edgewise.models.blend.citation_graph import MAX_FRONTIER_SIZE
from edgewise.models.blend.current_items import CurrentItems
from edgewise.models.blend.sparse_scores import SparseScores
from edgewise.scoring.scorer import ItemContent

# Weights relative to co-occurrence.
_TFIDF_WEIGHT = 0.5
_SENTENCE_WEIGHT = 0.3
_SECOND_HOP_WEIGHT = 0.3

_SECOND_HOP_SOURCE_COUNT = 20
#: Up to this item count, all sentence embeddings are compared. Above it, only those of the most similar items.
_MAX_FULL_SCAN_ITEMS = 20_000
_PARTIAL_SCAN_ITEMS = 2000


def match_content(items: CurrentItems, item_indices: IndexArray, weights: FloatArray) -> SparseScores:
    """Return each item's TF-IDF similarity to the weighted sum of `item_indices`."""
    matrix = items.tfidf_matrix
    if not (items.tables.tfidf and matrix):
        return SparseScores.from_sum(items.item_count)
    return matrix.search(matrix.sum_items(item_indices, weights), items.tables.tfidf.field_weights)


def compute_similarity(items: CurrentItems, item_indices: IndexArray, weights: FloatArray) -> SparseScores:
    """Return the weighted sum of each item's similarities to `item_indices`.

    Content counts double for an item without co-occurrences. A blend of citations adds paths of one and two hops.
    """
    cooccurrence = items.tables.cooccurrence
    neighbors, cosines = cooccurrence.get_neighbors(item_indices)
    matches, match_scores = match_content(items, item_indices, weights).get_scored_items(_TFIDF_WEIGHT)
    match_scores[~cooccurrence.has_neighbors(matches)] *= 2
    terms = [(neighbors, cosines * weights[:, None]), (matches, match_scores)]
    if graph := items.citation_graph:
        for _ in range(2):
            hop = SparseScores.from_sum(
                items.item_count, *graph.propagate_damped_weights(item_indices, weights)
            )
            reached = hop.indices, graph.damp_weights(*hop.get_scored_items()).astype(np.float32)
            terms.append(reached)
            item_indices, weights = SparseScores.from_sum(items.item_count, reached).select_top(
                MAX_FRONTIER_SIZE
            )
    return SparseScores.from_sum(items.item_count, *terms)


def score_similar_to_item(items: CurrentItems, item_index: int) -> FloatArray:
    """Return the `(item_count,)` similarities to one item."""
    query_item = np.array([item_index], np.int32)
    unit_weight = np.ones(1, np.float32)
    first_hop = compute_similarity(items, query_item, unit_weight)
    # The second hop provides results when a filter excludes all direct neighbors.
    sources, source_scores = first_hop.select_top(_SECOND_HOP_SOURCE_COUNT)
    neighbors, cosines = items.tables.cooccurrence.get_neighbors(sources)
    second_hop_scores = cosines * source_scores[:, None] * _SECOND_HOP_WEIGHT / max(len(sources), 1)
    scores = SparseScores.from_sum(
        items.item_count, first_hop.get_scored_items(), (neighbors, second_hop_scores)
    )

    space = items.sentence_space
    if space and space.item_vectors[query_item].any():
        if items.item_count <= _MAX_FULL_SCAN_ITEMS:
            compared = np.arange(items.item_count, dtype=np.int32)
        else:
            compared, _ = scores.select_top(_PARTIAL_SCAN_ITEMS)
        sentence_cosines = space.compute_cosines(query_item, unit_weight[None], compared)[0]
        scores.values[compared] += _SENTENCE_WEIGHT * sentence_cosines.clip(0) ** 2
    return scores.values[:-1]


def score_similar_to_new_item(items: CurrentItems, content: ItemContent) -> FloatArray:
    """Return the `(item_count,)` similarities to content that is not in the catalog."""
    link_count = len(content.linked_items)
    link_weights = np.full(link_count, 1 / max(link_count, 1), np.float32)
    scores = compute_similarity(items, content.linked_items, link_weights).values
    tfidf = items.tables.tfidf
    if tfidf and items.tfidf_matrix:
        vector = tfidf.vectorize_document(content.document)
        scores += items.tfidf_matrix.search(vector, tfidf.field_weights).values
    return scores[:-1]
