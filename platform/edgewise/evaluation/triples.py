"""Filtered link prediction on a knowledge graph: the rank of each triple's head and tail among all entities.

Other true targets are filtered out. Ranks are pessimistic: an entity that ties with the target precedes it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol, runtime_checkable

import numpy as np
from scipy.sparse import csr_array

from edgewise.data import BoolArray, FloatArray, IndexArray, KnowledgeGraph, Vocabulary, build_binary_matrix
from edgewise.errors import InvalidInput

#: The maximum number of distances in memory at a time.
_MAX_BLOCK_ELEMENTS = 2**23
#: A function with the signature of `TripleScorer.compute_distances`.
type _DistanceFunction = Callable[[int, IndexArray, IndexArray], FloatArray]


@runtime_checkable
class TripleScorer(Protocol):
    """A model that ranks the entities that could complete a triple."""

    @property
    def entities(self) -> Vocabulary:
        """The entities that index the model's arrays."""

    @property
    def relation_ids(self) -> Sequence[str]:
        """The relations that the model was trained on."""

    @property
    def is_trained(self) -> BoolArray:
        """Whether each entity has a vector, shape (entity_count,)."""

    def compute_distances(self, relation_index: int, anchors: IndexArray, sides: IndexArray) -> FloatArray:
        """Return (query_count, entity_count) distances, lower is better. `TripleQueries` defines the arguments."""


@dataclass(frozen=True, eq=False)
class TripleQueries:
    """Link prediction queries, two per triple. The index arrays have shape (query_count,).

    Attributes:
        anchors: The given entity of each query.
        sides: 0 to predict the head from the tail, 1 to predict the tail from the head.
        targets: The entity to predict.
        true_targets: Binary (query_count, entity_count) matrix of all entities that complete a true triple.
        unknown_query_count: The number of additional queries with an unknown entity or relation. They count
            as misses.
    """

    entities: Vocabulary
    relations: Vocabulary
    relation_indices: IndexArray
    anchors: IndexArray
    sides: IndexArray
    targets: IndexArray
    true_targets: csr_array
    unknown_query_count: int = 0

    @classmethod
    def from_triples(
        cls, held_out: KnowledgeGraph, known_graph: KnowledgeGraph, unknown_query_count: int = 0
    ) -> TripleQueries:
        """Build the queries for `held_out`, filtering the triples of both graphs, which share vocabularies."""
        entity_count = len(known_graph.entities)
        query_columns = _expand_to_queries(held_out)
        all_columns = zip(query_columns, _expand_to_queries(known_graph), strict=True)
        relation_indices, anchors, sides, targets = map(np.concatenate, all_columns)
        query_keys = (relation_indices.astype(np.int64) * entity_count + anchors) * 2 + sides
        unique_keys, key_indices = np.unique(query_keys, return_inverse=True)
        targets_by_key = build_binary_matrix(
            key_indices.astype(np.int32), targets, (len(unique_keys), entity_count)
        )
        true_targets = targets_by_key[key_indices[: 2 * len(held_out)]]
        return cls(
            known_graph.entities, known_graph.relations, *query_columns, true_targets, unknown_query_count
        )


def evaluate_triples(
    scorer: TripleScorer, known_graph: KnowledgeGraph, test_triples: Iterable[tuple[str, str, str]]
) -> tuple[dict[str, float], dict[str, float]]:
    """Evaluate a scorer and the frequency baseline on (head id, relation id, tail id) triples.

    A test triple that is in `known_graph` is skipped. One with an unknown entity or relation counts as a miss.

    Returns:
        The metrics of the scorer and the metrics of the baseline.

    Raises:
        InvalidInput: No test triple can be ranked.
    """
    entity_indices = known_graph.entities.index_by_id
    relation_indices = known_graph.relations.index_by_id
    triples = [
        (entity_indices.get(head, -1), relation_indices.get(relation, -1), entity_indices.get(tail, -1))
        for head, relation, tail in dict.fromkeys(test_triples)
    ]
    resolved_triples = [triple for triple in triples if -1 not in triple]
    known_triples = set(
        zip(
            known_graph.heads.tolist(),
            known_graph.relation_indices.tolist(),
            known_graph.tails.tolist(),
            strict=True,
        )
    )
    new_triples = [triple for triple in resolved_triples if triple not in known_triples]
    if not new_triples:
        raise InvalidInput(
            f"None of the {len(triples)} test triples can be evaluated: each is already in the catalog or has "
            "an unknown entity or relation. Pass held-out triples that use the catalog's ids."
        )
    heads, relations, tails = np.array(new_triples, np.int32).T
    held_out = KnowledgeGraph(known_graph.entities, known_graph.relations, heads, relations, tails)
    queries = TripleQueries.from_triples(held_out, known_graph, 2 * (len(triples) - len(resolved_triples)))
    return evaluate_triple_scorer(scorer, queries), evaluate_frequency_baseline(known_graph, queries)


def evaluate_triple_scorer(scorer: TripleScorer, queries: TripleQueries) -> dict[str, float]:
    """Return mrr, hits1, hits3 and hits10.

    The vocabularies may have changed since training. A query with an untrained entity or relation is a miss.
    """
    entity_ids = queries.entities.ids
    has_same_entities = scorer.entities.ids == entity_ids
    if has_same_entities:
        scorer_indices = np.arange(len(entity_ids))
    else:
        index_by_id = scorer.entities.index_by_id
        scorer_indices = np.array([index_by_id.get(entity_id, -1) for entity_id in entity_ids])
    has_vector = (scorer_indices >= 0) & scorer.is_trained[scorer_indices]
    untrained_indices = np.flatnonzero(~has_vector)
    scorer_relations = Vocabulary(scorer.relation_ids)

    def compute_distances(relation_index: int, anchors: IndexArray, sides: IndexArray) -> FloatArray:
        scorer_relation = scorer_relations.index_by_id.get(queries.relations.ids[relation_index])
        if scorer_relation is None:
            return np.full((len(anchors), len(entity_ids)), np.inf, np.float32)
        distances = scorer.compute_distances(scorer_relation, scorer_indices[anchors].astype(np.int32), sides)
        if not has_same_entities:
            distances = distances[:, scorer_indices]
        distances[:, untrained_indices] = np.inf
        distances[~has_vector[anchors]] = np.inf
        return distances

    return _compute_rank_metrics(compute_distances, queries)


def evaluate_frequency_baseline(known_graph: KnowledgeGraph, queries: TripleQueries) -> dict[str, float]:
    """Evaluate the baseline that ranks entities by their frequency as head or tail of the query's relation."""

    @lru_cache(maxsize=1)
    def count_heads_and_tails(relation_index: int) -> FloatArray:
        mask = known_graph.relation_indices == relation_index
        head_counts = np.bincount(known_graph.heads[mask], minlength=len(known_graph.entities))
        tail_counts = np.bincount(known_graph.tails[mask], minlength=len(known_graph.entities))
        return np.array([head_counts, tail_counts], np.float32)

    def compute_distances(relation_index: int, anchors: IndexArray, sides: IndexArray) -> FloatArray:
        return (-count_heads_and_tails(relation_index))[sides]

    return _compute_rank_metrics(compute_distances, queries)


def _expand_to_queries(triples: KnowledgeGraph) -> tuple[IndexArray, IndexArray, IndexArray, IndexArray]:
    """Return the relation indices, anchors, sides and targets of the tail queries and then the head queries."""
    anchors = np.r_[triples.heads, triples.tails]
    targets = np.r_[triples.tails, triples.heads]
    sides = np.repeat(np.array([1, 0], np.int32), len(triples))
    return np.tile(triples.relation_indices, 2), anchors, sides, targets


def _compute_rank_metrics(compute_distances: _DistanceFunction, queries: TripleQueries) -> dict[str, float]:
    """Compute the filtered rank of each target, which is infinite for a miss, and aggregate the ranks."""
    ranks = np.full(len(queries.targets) + queries.unknown_query_count, np.inf)
    block_size = max(1, _MAX_BLOCK_ELEMENTS // len(queries.entities))
    for relation_index in np.unique(queries.relation_indices):
        query_indices = np.flatnonzero(queries.relation_indices == relation_index)
        for block in np.split(query_indices, range(block_size, len(query_indices), block_size)):
            distances = compute_distances(int(relation_index), queries.anchors[block], queries.sides[block])
            target_distances = distances[np.arange(len(block)), queries.targets[block]]
            distances[queries.true_targets[block].nonzero()] = np.inf
            for query_index, row, target_distance in zip(block, distances, target_distances, strict=True):
                if np.isfinite(target_distance):
                    ranks[query_index] = 1 + np.count_nonzero(row <= target_distance)
    hit_rates = {f"hits{k}": float((ranks <= k).mean()) for k in (1, 3, 10)}
    return {"mrr": float((1 / ranks).mean())} | hit_rates
