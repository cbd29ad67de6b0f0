"""Splits knowledge graph triples at random for filtered link prediction."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edgewise.data import Dataset
from edgewise.evaluation.triples import (
    TripleQueries,
    TripleScorer,
    evaluate_frequency_baseline,
    evaluate_triple_scorer,
)
from edgewise_workers.training.protocol import FitResult

_HOLDOUT_FRACTION = 0.1
#: More triples would slow training for little gain in precision.
_MAX_VALIDATION_TRIPLE_COUNT = 1000
_MAX_TEST_TRIPLE_COUNT = 2000
#: With fewer triples, the validation metric is mostly noise.
_MIN_TRIPLE_COUNT = 20


@dataclass(frozen=True, eq=False)
class TripleSplit:
    """A `DataSplit` of triples. The scorer to evaluate must be a `TripleScorer`."""

    train: Dataset
    validation_queries: TripleQueries
    test_queries: TripleQueries

    def evaluate_validation(self, fit_result: FitResult[Any]) -> float:
        """Return the filtered MRR on the validation triples."""
        assert isinstance(fit_result.scorer, TripleScorer)
        return evaluate_triple_scorer(fit_result.scorer, self.validation_queries)["mrr"]

    def evaluate_test(self, fit_result: FitResult[Any]) -> dict[str, float]:
        """Return the filtered MRR and hit rates on the test triples."""
        assert isinstance(fit_result.scorer, TripleScorer)
        return evaluate_triple_scorer(fit_result.scorer, self.test_queries)

    def evaluate_baseline(self) -> dict[str, float]:
        """Return the test metrics of the entity frequency baseline."""
        return evaluate_frequency_baseline(self.train.knowledge, self.test_queries)


def split_triples(dataset: Dataset, seed: int) -> TripleSplit | None:
    """Hold out triples such that every entity and relation remains in a training triple.

    Returns:
        The split, or None if too few triples can be held out.
    """
    knowledge = dataset.knowledge
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(len(knowledge))
    # The first triple of each entity and of each relation in the shuffled order is reserved for training.
    endpoints = np.stack([knowledge.heads[shuffled], knowledge.tails[shuffled]], axis=1)
    first_by_entity = np.unique(endpoints, return_index=True)[1] // 2
    first_by_relation = np.unique(knowledge.relation_indices[shuffled], return_index=True)[1]
    eligible_indices = np.delete(shuffled, np.r_[first_by_entity, first_by_relation])
    max_holdout_count = min(
        int(len(knowledge) * _HOLDOUT_FRACTION), _MAX_VALIDATION_TRIPLE_COUNT + _MAX_TEST_TRIPLE_COUNT
    )
    held_out_indices = rng.permutation(eligible_indices)[:max_holdout_count]
    validation_count = min(len(held_out_indices) // 2, _MAX_VALIDATION_TRIPLE_COUNT)
    if validation_count < _MIN_TRIPLE_COUNT:
        return None
    all_indices = np.arange(len(knowledge))
    is_validation = np.isin(all_indices, held_out_indices[:validation_count])
    is_test = np.isin(all_indices, held_out_indices[validation_count:])
    return TripleSplit(
        train=replace(dataset, knowledge=knowledge.select(~(is_validation | is_test))),
        validation_queries=TripleQueries.from_triples(
            knowledge.select(is_validation), knowledge.select(~is_test)
        ),
        test_queries=TripleQueries.from_triples(knowledge.select(is_test), knowledge),
    )
