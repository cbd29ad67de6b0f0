"""Single-relation batches of triples, and negative sampling for them.

The first axis of the arrays is the side: 0 for heads and 1 for tails. A triple defines one query per side,
whose target is the entity on that side and whose anchor is the entity on the other side.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import njit

from edgewise.data import BoolArray, FloatArray, IndexArray, KnowledgeGraph


class TripleBatch(NamedTuple):
    """Triples of one relation. `relation` has shape (1,) and `endpoints` has shape (2, triple_count)."""

    relation: IndexArray
    endpoints: IndexArray


class TripleSampler:
    """Indexes a knowledge graph by relation, to draw batches and negative samples."""

    def __init__(self, knowledge: KnowledgeGraph) -> None:
        self._entity_count = len(knowledge.entities)
        relations = knowledge.relation_indices
        heads = knowledge.heads
        tails = knowledge.tails
        tail_order = np.lexsort((heads, tails, relations))
        head_order = np.lexsort((tails, heads, relations))
        boundaries = np.searchsorted(relations[head_order], np.arange(1, len(knowledge.relations)))

        def split_by_relation(*sides: IndexArray) -> list[IndexArray]:
            return [block.astype(np.int32) for block in np.split(np.stack(sides), boundaries, axis=1)]

        # The queries of each relation, sorted on each side by anchor and then by target.
        self._anchors = split_by_relation(tails[tail_order], heads[head_order])
        self._targets = split_by_relation(heads[tail_order], tails[head_order])
        self._endpoints = split_by_relation(heads[head_order], tails[head_order])
        self._scratch = np.full((2, self._entity_count), -1, np.int32)

    def iterate_batches(self, max_batch_size: int, rng: np.random.Generator) -> Iterator[TripleBatch]:
        """Return the shuffled batches of one epoch."""
        batches = []
        for relation_index, endpoints in enumerate(self._endpoints):
            triple_count = endpoints.shape[1]
            batch_count = math.ceil(triple_count / max_batch_size)
            for indices in np.array_split(rng.permutation(triple_count), batch_count):
                batches.append(
                    TripleBatch(np.array([relation_index], np.int32), endpoints.take(indices, axis=1))
                )
        return (batches[index] for index in rng.permutation(len(batches)))

    def corrupt_triples(self, batch: TripleBatch, rng: np.random.Generator) -> IndexArray:
        """Return `batch.endpoints` with either the head or the tail of each triple replaced at random."""
        endpoints = batch.endpoints.copy()
        triple_count = endpoints.shape[1]
        replaced = rng.integers(2, size=triple_count), np.arange(triple_count)
        nonzero_offsets = rng.integers(1, max(self._entity_count, 2), triple_count)
        endpoints[replaced] = (endpoints[replaced] + nonzero_offsets) % self._entity_count
        return endpoints

    def sample_negatives(
        self, batch: TripleBatch, negative_count: int, typed_fraction: float, rng: np.random.Generator
    ) -> tuple[IndexArray, FloatArray]:
        """Sample negative heads and tails with replacement, to be shared by all triples of a batch.

        Args:
            batch: The batch, of which only the relation is used.
            negative_count: The number of negatives per side.
            typed_fraction: The fraction to sample from the heads and tails of the relation. These dominate the
                softmax, and uniform sampling from a large graph would rarely find them.
            rng: The random number generator.

        Returns:
            The entity indices and each one's expected count in the sample, both (2, negative_count).
        """
        sorted_endpoints = self._anchors[batch.relation[0]][::-1]
        triple_count = sorted_endpoints.shape[1]
        typed_count = min(int(negative_count * typed_fraction), triple_count)
        uniform_count = negative_count - typed_count
        uniform_negatives = rng.integers(self._entity_count, size=(2, uniform_count), dtype=np.int32)
        typed_negatives = sorted_endpoints.take(rng.integers(triple_count, size=typed_count), axis=1)
        negatives = np.concatenate([typed_negatives, uniform_negatives], axis=1)
        frequencies = np.array(
            [
                entities.searchsorted(sampled, "right") - entities.searchsorted(sampled)
                for entities, sampled in zip(sorted_endpoints, negatives, strict=True)
            ]
        )
        expected_counts = frequencies * (typed_count / triple_count) + uniform_count / self._entity_count
        return negatives, expected_counts.astype(np.float32)

    def find_false_negatives(self, batch: TripleBatch, negatives: IndexArray) -> BoolArray:
        """Return a (2, triple_count, negative_count) mask of the negatives that complete a true triple."""
        anchors = self._anchors[batch.relation[0]]
        targets = self._targets[batch.relation[0]]
        mask = np.zeros((2, batch.endpoints.shape[1], negatives.shape[1]), bool)
        last_positions, first_queries = self._scratch
        for side, query_anchors in enumerate(batch.endpoints[::-1]):
            _mark_false_negatives(
                anchors[side],
                targets[side],
                query_anchors,
                negatives[side],
                last_positions,
                first_queries,
                mask[side],
            )
        return mask


@njit(cache=True, nogil=True)
def _mark_false_negatives(
    anchors: IndexArray,
    targets: IndexArray,
    query_anchors: IndexArray,
    negatives: IndexArray,
    last_positions: IndexArray,
    first_queries: IndexArray,
    mask: BoolArray,
) -> None:
    """Set `mask[query, position]` where (query anchor, negative) is among the sorted (anchor, target) pairs.

    `last_positions` and `first_queries` are scratch arrays over the entities that are -1 on entry and on exit.
    """
    # An entity can be sampled repeatedly, so its positions in `negatives` form a linked list.
    previous_positions = np.empty_like(negatives)
    for position, negative in enumerate(negatives):
        previous_positions[position] = last_positions[negative]
        last_positions[negative] = position
    for query_index, anchor in enumerate(query_anchors):
        if first_queries[anchor] >= 0:
            for position in range(len(negatives)):
                mask[query_index, position] = mask[first_queries[anchor], position]
            continue
        first_queries[anchor] = query_index
        true_targets = targets[_bisect_left(anchors, anchor) : _bisect_left(anchors, anchor + 1)]
        # Scanning all targets of a hub in every batch would make an epoch quadratic.
        if len(true_targets) > 16 * len(negatives):
            for position, negative in enumerate(negatives):
                target_index = min(_bisect_left(true_targets, negative), len(true_targets) - 1)
                mask[query_index, position] = true_targets[target_index] == negative
            continue
        for target in true_targets:
            position = last_positions[target]
            while position >= 0:
                mask[query_index, position] = True
                position = previous_positions[position]
    for negative in negatives:
        last_positions[negative] = -1
    for anchor in query_anchors:
        first_queries[anchor] = -1


@njit("int64(int32[::1], int64)", cache=True, nogil=True)
def _bisect_left(sorted_values: IndexArray, value: int) -> int:
    """Return `np.searchsorted(sorted_values, value)`, which takes numba seconds to compile."""
    low, high = 0, len(sorted_values)
    while low < high:
        middle = (low + high) // 2
        if sorted_values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low
