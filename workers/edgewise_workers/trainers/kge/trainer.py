"""Trains knowledge graph embeddings, with weight averaging and early stopping."""

import math
import time
from collections.abc import Callable, Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from edgewise.data import Dataset, KnowledgeGraph
from edgewise.data.arrays import require_finite
from edgewise.errors import Unsuited
from edgewise.models.kge.scorer import KnowledgeScorer
from edgewise_workers.trainers.kge import KgeSettings
from edgewise_workers.trainers.kge.export import add_context_and_item_vectors, build_triple_scorer
from edgewise_workers.trainers.kge.model import KgeWeights, TranslationalModel
from edgewise_workers.trainers.kge.subgraph import extract_training_subgraph
from edgewise_workers.training.early_stopping import EarlyStopping
from edgewise_workers.training.protocol import PROGRESS_INTERVAL_SECONDS, FitResult, TrainingContext

_MAX_VALIDATION_COUNT = 6
_MAX_CHECKS_WITHOUT_IMPROVEMENT = 2
_MIN_IMPROVEMENT = 0.005
_TRIPLES_PER_VALIDATION = 500_000
#: The cost of a relation's last, partially filled batch, in triples.
_RELATION_OVERHEAD = 50


# The matrix products are too small to parallelize: on a loaded host, two threads take five times as long as one.
@threadpool_limits.wrap(limits=1, user_api="blas")
def fit(dataset: Dataset, settings: KgeSettings, context: TrainingContext) -> FitResult[KgeSettings]:
    """Train for `settings.epochs`, or for the number of epochs that validation chooses.

    Raises:
        Unsuited: The dataset has no triples.
        Diverged: The loss is not finite.
    """
    if not len(dataset.knowledge):
        raise Unsuited("it learns from triples, and the catalog has none")
    subgraph = extract_training_subgraph(dataset, mentioned_only=settings.scope == "mentioned")
    model = TranslationalModel(subgraph.knowledge, settings, np.random.default_rng(settings.seed))
    validate = context.validate if settings.epochs is None else None
    validation_interval = _compute_validation_interval(subgraph.knowledge, settings)
    epoch_count = settings.epochs or validation_interval * _MAX_VALIDATION_COUNT

    def export_checkpoint(epoch: int, weights: KgeWeights) -> FitResult[KgeSettings]:
        scorer = build_triple_scorer(dataset, subgraph, settings.method, weights)
        return FitResult(scorer, settings.model_copy(update={"epochs": epoch}))

    early_stopping = EarlyStopping[FitResult[KgeSettings]](_MAX_CHECKS_WITHOUT_IMPROVEMENT, _MIN_IMPROVEMENT)
    for epoch, weights in _train_epochs(model, epoch_count, context.report_progress):
        if validate and epoch % validation_interval == 0:
            checkpoint = export_checkpoint(epoch, weights)
            early_stopping.update(checkpoint, validate(checkpoint))
            if early_stopping.should_stop:
                break
    best_checkpoint = early_stopping.best_checkpoint or export_checkpoint(epoch_count, weights)
    assert isinstance(best_checkpoint.scorer, KnowledgeScorer)
    scorer = add_context_and_item_vectors(best_checkpoint.scorer, dataset)
    context.report_progress(1.0)
    return FitResult(scorer, best_checkpoint.settings)


def _train_epochs(
    model: TranslationalModel, epoch_count: int, report_progress: Callable[..., None]
) -> Iterator[tuple[int, KgeWeights]]:
    """Yield the epoch number, from 1, and the running average of the weights after each epoch."""
    settings = model.settings
    last_report_time = -math.inf
    averaged_weights = KgeWeights(*map(np.zeros_like, model.get_weights()))
    for epoch in range(1, epoch_count + 1):
        total_loss = 0.0
        triple_count = 0
        # An overflow raises `Diverged`, which is more informative than NumPy's warning.
        with np.errstate(all="ignore"):
            for batch in model.sampler.iterate_batches(settings.batch, model.rng):
                total_loss += model.train_batch(batch)
                triple_count += batch.endpoints.shape[1]
                require_finite(total_loss)
                if time.monotonic() - last_report_time > PROGRESS_INTERVAL_SECONDS:
                    report_progress((epoch - 1) / epoch_count, loss=total_loss / triple_count)
                    last_report_time = time.monotonic()
            update_rate = 1 / (1 + settings.averaging * (epoch - 1))
            for average, current in zip(averaged_weights, model.get_weights(), strict=True):
                average *= 1 - update_rate
                average += update_rate * current
        yield epoch, averaged_weights


def _compute_validation_interval(knowledge: KnowledgeGraph, settings: KgeSettings) -> int:
    """Return the number of epochs between validation checks."""
    epoch_cost = len(knowledge) + _RELATION_OVERHEAD * len(knowledge.relations)
    # With a single negative per triple, the margin loss needs many more epochs.
    multiplier = 10 if settings.loss == "margin" else 1
    interval = round(multiplier * _TRIPLES_PER_VALIDATION / epoch_cost)
    return min(max(interval, 2), multiplier * 10)
