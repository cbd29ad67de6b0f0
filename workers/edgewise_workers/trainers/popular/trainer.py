"""Fits the popularity baseline."""

from edgewise.data import Dataset
from edgewise.models.popular.scorer import PopularityScorer
from edgewise_workers.training.protocol import FitResult, ModelSettings, TrainingContext


def fit(dataset: Dataset, settings: ModelSettings, context: TrainingContext) -> FitResult[ModelSettings]:
    """Count the distinct users and the citations of each item."""
    return FitResult(PopularityScorer(dataset.popularity), settings)
