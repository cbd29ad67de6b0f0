"""The stored form of a model version: its scorer and the item data that serving needs."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgewise.data import Activity, BoolArray, FloatArray, ItemUpdate, TimestampArray, Vocabulary
from edgewise.models.kge.scorer import KnowledgeScorer
from edgewise.scoring.ivf_index import IvfIndex
from edgewise.scoring.keyphrases import KeyphraseScorer
from edgewise.scoring.scorer import ActivityScorer, Scorer
from edgewise.scoring.transitions import TransitionScorer
from edgewise.scoring.vector_scorer import ContentScorer, VectorScorer
from edgewise.text.sentence_encoder import SentenceScorer

#: The interface that provides each capability. The names are stored with a model version.
_CAPABILITY_INTERFACES = {
    "recommend": Scorer,
    "similar": VectorScorer,
    "encode": ContentScorer,
    "keyphrases": KeyphraseScorer,
    "search": SentenceScorer,
    "entities": KnowledgeScorer,
    "transitions": TransitionScorer,
    "activity": ActivityScorer,
}


@dataclass(frozen=True, eq=False)
class ModelArtifact:
    """A scorer with the mapping from item ids to its indices.

    Attributes:
        item_ids: The id of each item index.
        has_item_record: The `(item_count,)` mask that is false for placeholders.
        popularity: The `(item_count,)` fallback scores for cold-start users.
        scorer: The trained model.
        uses_stored_user_vectors: Whether the scorer needs the vector on a user's node, because it cannot derive
            that vector from the history.
        ivf_index: An index of the scorer's item vectors.
    """

    item_ids: list[str]
    has_item_record: BoolArray
    popularity: FloatArray
    scorer: Scorer
    uses_stored_user_vectors: bool = False
    ivf_index: IvfIndex | None = None

    @cached_property
    def items(self) -> Vocabulary:
        """The mapping between item ids and indices."""
        return Vocabulary(self.item_ids)

    @property
    def capabilities(self) -> list[str]:
        """The names of the capabilities that the scorer provides."""
        return [
            name
            for name, interface in _CAPABILITY_INTERFACES.items()
            if isinstance(self.scorer, interface) and name not in self.scorer.unsupported_capabilities
        ]

    @cached_property
    def scorable_items(self) -> BoolArray:
        """The `(item_count,)` mask of the items that the scorer can recommend."""
        return self.has_item_record & self.scorer.get_scorable_items(len(self.item_ids))

    @cached_property
    def unscorable_indices(self) -> np.ndarray:
        """The indices of the items that are not in `scorable_items`."""
        return np.flatnonzero(~self.scorable_items)

    def get_scorer[ScorerT: Scorer](self, interface: type[ScorerT]) -> ScorerT:
        """Return the scorer as an instance of `interface`, for a caller that selected it by capability.

        Raises:
            TypeError: The scorer does not implement `interface`.
        """
        if not isinstance(self.scorer, interface):
            raise TypeError(f"{type(self.scorer).__name__} does not implement {interface.__name__}.")
        return self.scorer

    def with_neighbors(
        self, item_neighbors: dict[str, list[str]], entity_neighbors: dict[str, list[str]]
    ) -> ModelArtifact:
        """Apply `TransitionScorer.with_neighbors` to neighbors that are given by id. Unknown items are ignored."""
        neighbor_indices = {
            self.items.index_by_id[item_id]: self.items.get_indices(neighbor_ids)
            for item_id, neighbor_ids in item_neighbors.items()
            if item_id in self.items
        }
        scorer = self.get_scorer(TransitionScorer)
        return self._with_scorer(scorer.with_neighbors(neighbor_indices, entity_neighbors))

    def with_activity(
        self, item_ids: list[str], timestamps: TimestampArray, kinds: np.ndarray, ids_with_record: set[str]
    ) -> ModelArtifact:
        """Return an artifact whose scorer includes the given activity.

        An unknown item gets an index, so that its activity is not lost before its vector is computed.

        Args:
            item_ids: The item of each activity record.
            timestamps: The time of each record.
            kinds: The `Activity` kind of each record.
            ids_with_record: Those of `item_ids` that are not placeholders.
        """
        if not item_ids:
            return self
        index_by_id = self.items.index_by_id
        updates = [
            ItemUpdate(item_id, item_id in ids_with_record, None)
            for item_id in dict.fromkeys(item_ids)
            if item_id not in index_by_id
            or (item_id in ids_with_record and not self.has_item_record[index_by_id[item_id]])
        ]
        artifact = self.with_item_updates(updates) if updates else self
        activity = Activity(artifact.items.get_indices(item_ids), timestamps, kinds)
        return artifact._with_scorer(artifact.scorer.with_activity(activity))

    def with_item_updates(self, updates: Sequence[ItemUpdate]) -> ModelArtifact:
        """Return an artifact with items that were added or changed after training.

        A `ContentScorer` receives the new items and vectors. For other scorers, only `has_item_record` changes.
        """
        scorer = self.scorer
        items = self.items
        if isinstance(scorer, ContentScorer):
            items = items.with_ids(update.id for update in updates)
        added_count = len(items) - len(self.items)
        updates = [update for update in updates if update.id in items]
        item_indices = items.get_indices(update.id for update in updates)

        has_item_record = np.pad(self.has_item_record, (0, added_count))
        has_item_record[item_indices] = [update.has_item_record for update in updates]
        if isinstance(scorer, ContentScorer):
            item_vectors = np.pad(scorer.item_vectors, ((0, added_count), (0, 0)))
            for item_index, update in zip(item_indices, updates, strict=True):
                if update.has_item_record:
                    item_vectors[item_index] = 0 if update.vector is None else update.vector
            scorer = replace(scorer, item_vectors=item_vectors)

        publication_times = np.array([update.published for update in updates], float)
        is_dated = ~np.isnan(publication_times)
        if is_dated.any():
            kinds = np.full(is_dated.sum(), Activity.PUBLISHED, np.int8)
            scorer = scorer.with_activity(
                Activity(item_indices[is_dated], publication_times[is_dated], kinds)
            )

        artifact = replace(
            self,
            item_ids=list(items.ids),
            has_item_record=has_item_record,
            popularity=np.pad(self.popularity, (0, added_count)),
            scorer=scorer,
            ivf_index=self.ivf_index and self.ivf_index.with_unindexed_items(item_indices),
        )
        # Fills the cached property, so that the id mapping is not rebuilt.
        vars(artifact)["items"] = items
        return artifact

    def _with_scorer(self, scorer: Scorer) -> ModelArtifact:
        # Unlike `replace`, `copy` keeps the cached properties. This runs for every click.
        artifact = copy(self)
        object.__setattr__(artifact, "scorer", scorer)
        return artifact
