"""The training dataset: a catalog's items, interactions, citations and content as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from edgewise.data.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    TimestampArray,
    build_binary_matrix,
    build_symmetric_adjacency,
    create_empty_indices,
)
from edgewise.data.impressions import Impressions
from edgewise.data.influence import count_earlier_duplicates
from edgewise.data.knowledge import KnowledgeGraph
from edgewise.data.transitions import count_entity_transitions, count_item_transitions
from edgewise.data.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Interactions:
    """Events as parallel arrays, sorted by user index and then in history order. Pairs may repeat.

    Attributes:
        weights: The strength of each event, which is 1 for a click.
        sequence_numbers: The arrival order of the events, if known.
    """

    users: Vocabulary = field(default_factory=lambda: Vocabulary([]))
    user_indices: IndexArray = field(default_factory=create_empty_indices)
    item_indices: IndexArray = field(default_factory=create_empty_indices)
    weights: FloatArray = field(default_factory=lambda: np.empty(0, np.float32))
    times: TimestampArray = field(default_factory=lambda: np.empty(0))
    sequence_numbers: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.item_indices)

    def select(self, mask: BoolArray) -> Interactions:
        """Return the events for which `mask` is true, with an unchanged user vocabulary."""
        return replace(
            self,
            user_indices=self.user_indices[mask],
            item_indices=self.item_indices[mask],
            weights=self.weights[mask],
            times=self.times[mask],
            sequence_numbers=None if self.sequence_numbers is None else self.sequence_numbers[mask],
        )

    def limit_repeats(self, max_count: int) -> Interactions:
        """Return only the latest `max_count` events of each user on each item."""
        later_counts = count_earlier_duplicates(self.item_indices[::-1], self.user_indices[::-1])[::-1]
        return self.select(later_counts < max_count)

    @cached_property
    def offsets(self) -> np.ndarray:
        """Shape (user_count + 1,). User n has the events `offsets[n]:offsets[n + 1]`."""
        return np.searchsorted(self.user_indices, np.arange(len(self.users) + 1))

    def get_user_slice(self, user_index: int) -> slice:
        """Return the slice of the event arrays that holds one user's events."""
        return slice(*self.offsets[user_index : user_index + 2]) if len(self) else slice(0)

    @cached_property
    def histories(self) -> list[IndexArray]:
        """The item indices of each user's events, oldest first."""
        return [self.item_indices[start:end] for start, end in pairwise(self.offsets.tolist())]


@dataclass(frozen=True, eq=False)
class Citations:
    """Distinct edges from a citing item's index to a cited item's index, without self-citations."""

    sources: IndexArray = field(default_factory=create_empty_indices)
    targets: IndexArray = field(default_factory=create_empty_indices)

    def __len__(self) -> int:
        return len(self.sources)

    def select(self, mask: BoolArray) -> Citations:
        """Return the edges for which `mask` is true."""
        return Citations(self.sources[mask], self.targets[mask])


class Mention(NamedTuple):
    """The id of an entity that a document mentions, with its surface forms in the document if known."""

    entity: str
    surface_forms: Sequence[str] = ()


@dataclass(frozen=True)
class Document:
    """The textual content of an item. Any field may be empty; it is falsy without a title and a text."""

    title: str = ""
    text: str = ""
    authors: Sequence[str] = ()
    categories: Sequence[str] = ()
    mentions: Sequence[Mention] = ()

    def __bool__(self) -> bool:
        return bool(self.title.strip() or self.text.strip())


@dataclass(frozen=True, eq=False)
class Dataset:
    """A snapshot of a catalog for training or evaluation. Components that were not fetched are empty.

    Attributes:
        items: Sorted by id.
        has_item_record: (item_count,), false for placeholders, which are used in training but never served.
        interactions: The positive events.
        documents: One per item.
        language: An ISO 639-1 code.
        dislikes: The negative events. No user-item pair is in both `interactions` and `dislikes`.
        publication_times: (item_count,), or None if no item has a date.
    """

    items: Vocabulary
    has_item_record: BoolArray
    interactions: Interactions = field(default_factory=Interactions)
    citations: Citations = field(default_factory=Citations)
    documents: Sequence[Document] = ()
    language: str = "en"
    knowledge: KnowledgeGraph = field(default_factory=KnowledgeGraph)
    impressions: Impressions = field(default_factory=Impressions)
    dislikes: Interactions = field(default_factory=Interactions)
    publication_times: TimestampArray | None = None

    @cached_property
    def user_items(self) -> csr_array:
        """Binary (user_count, item_count) matrix of the positive interactions."""
        events = self.interactions
        shape = len(events.users), len(self.items)
        return build_binary_matrix(events.user_indices, events.item_indices, shape)

    @cached_property
    def seen_items(self) -> csr_array:
        """Binary (user_count, item_count) matrix of the positive and the negative interactions."""
        disliked_items = build_binary_matrix(
            self.dislikes.user_indices, self.dislikes.item_indices, self.user_items.shape
        )
        return self.user_items + disliked_items

    @cached_property
    def citation_adjacency(self) -> csr_array:
        """Symmetric binary (item_count, item_count) matrix, with 1 where either item cites the other."""
        return build_symmetric_adjacency(self.citations.sources, self.citations.targets, len(self.items))

    @cached_property
    def popularity(self) -> FloatArray:
        """The number of distinct users plus the number of citing items, shape (item_count,)."""
        user_counts = np.bincount(self.user_items.indices, minlength=len(self.items))
        citation_counts = np.bincount(self.citations.targets, minlength=len(self.items))
        return (user_counts + citation_counts).astype(np.float32)

    @cached_property
    def item_entities(self) -> csr_array:
        """Binary (item_count, entity_count) matrix of the mentions."""
        entities = self.knowledge.entities
        entities_by_item = [
            entities.get_indices(mention.entity for mention in document.mentions)
            for document in self.documents
        ]
        mention_counts = list(map(len, entities_by_item))
        item_indices = np.repeat(np.arange(len(entities_by_item), dtype=np.int32), mention_counts)
        entity_indices = np.concatenate([create_empty_indices(), *entities_by_item])
        return build_binary_matrix(item_indices, entity_indices, (len(self.items), len(entities)))

    @cached_property
    def item_transitions(self) -> csr_array:
        """The result of `count_item_transitions` for `interactions`, shape (item_count, item_count)."""
        events = self.interactions
        return count_item_transitions(events.user_indices, events.item_indices, events.times, len(self.items))

    @cached_property
    def entity_transitions(self) -> csr_array:
        """The result of `count_entity_transitions`, shape (entity_count, entity_count)."""
        return count_entity_transitions(self.item_transitions, self.item_entities)
