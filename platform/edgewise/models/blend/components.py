"""The interfaces of the blend's components.

The type parameter of each is the query profile that it reads: `HistoryProfile` for interactions and impressions,
and `PaperProfile` for citations.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

from edgewise.data import Dataset, IndexArray
from edgewise.models.blend.context import QueryProfile, RankingContext
from edgewise.models.blend.item_tables import ItemTables
from edgewise.models.blend.ranker import Features
from edgewise.scoring.scorer import ScoredItems, Scorer


@dataclass(frozen=True, eq=False)
class ComponentInputs:
    """The data that a component is fitted from.

    Attributes:
        dataset: The training data.
        tables: The tables that all components share, built from `dataset`.
        seed: The random seed.
        base_model: The name of the base model in the component's registry entry, if it has one.
        base_scorer: That model's scorer, fitted on `dataset`.
        previous: In the refit on all data, the component as it was fitted on the training split.
    """

    dataset: Dataset
    tables: ItemTables
    seed: int = 0
    base_model: str | None = None
    base_scorer: Scorer | None = None
    previous: Component | None = None


@dataclass(frozen=True, eq=False)
class Component:
    """A part of a blend. Its dataclass fields are stored in the weights.

    A class can be both a `CandidateGenerator` and a `FeatureExtractor`, so that both stages use one table.
    Item indices can exceed the trained item count: read per-item arrays with `arrays.take_rows`.
    """

    @classmethod
    def fit(cls, inputs: ComponentInputs) -> Self | None:
        """Return the fitted component, or None if the data does not support it.

        If `inputs.previous` is set, the result must provide the same features, because the ranker reads them.
        """
        return cls()


class CandidateGenerator[ProfileT: QueryProfile](Component, ABC):
    """Retrieves items for a query, at a cost that does not grow with the item count."""

    @abstractmethod
    def generate_candidates(self, context: RankingContext[ProfileT]) -> list[ScoredItems]:
        """Return lists of items with non-negative scores. An item's scores are summed over all generators."""


class FeatureExtractor[ProfileT: QueryProfile](Component, ABC):
    """Computes inputs of the ranker."""

    @abstractmethod
    def extract_features(self, context: RankingContext[ProfileT], item_indices: IndexArray) -> Features:
        """Return the features of `item_indices`. The set of names must be the same for every query."""
