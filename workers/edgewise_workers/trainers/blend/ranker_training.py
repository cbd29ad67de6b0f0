"""Trains the ranker with Adam, weight averaging and early stopping.

The gradient and Adam are written in NumPy, because torch was measured to be slower at equal NDCG@10. On one thread,
autograd with fused Adam raised the CPU time of this module from 6.1 to 13.1 s on DBLP and from 2.6 to 6.7 s on
ml-latest-small. Importing torch adds another 2 s to the first blend, which otherwise does not need it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from edgewise.data import FloatArray
from edgewise.models.blend.ranker import Ranker
from edgewise_workers.trainers.blend.listwise_loss import GroupBatch, compute_gradient, compute_group_losses
from edgewise_workers.trainers.blend.ranking_groups import RankingGroup
from edgewise_workers.training.early_stopping import EarlyStopping

#: The batch size is chosen for about this many steps per epoch, within the limits below.
_TARGET_STEPS_PER_EPOCH = 60
_MIN_STEPS_PER_EPOCH = 30
_MIN_BATCH_SIZE = 8
_MAX_BATCH_SIZE = 64

_LEARNING_RATE = 0.004
_ADAM_BETA1 = 0.9
_ADAM_BETA2 = 0.99
_ADAM_EPSILON = 1e-6
_WEIGHT_AVERAGE_DECAY = 0.97
#: Relative to the summed loss of all groups, so that it matters less on a large training set.
_L2_REGULARIZATION = 12.0

_MAX_EPOCH_COUNT = 30
_MAX_EPOCHS_WITHOUT_IMPROVEMENT = 4
_MIN_LOSS_IMPROVEMENT = 5e-4

#: The approximate number of groups from which feature means and scales are estimated.
_STANDARDIZATION_SAMPLE_SIZE = 1000
#: Prevents a nearly constant feature from getting a large effective weight from a few examples.
_MIN_FEATURE_SCALE = 0.05


class Fold(NamedTuple):
    """The data of one ensemble member. `validation_groups` is used for early stopping."""

    training_groups: Sequence[RankingGroup]
    validation_groups: Sequence[RankingGroup] = ()


class TrainedRanker(NamedTuple):
    """The result of training.

    Attributes:
        ranker: The ranker.
        epoch_count: The number of epochs, averaged over the ensemble members.
        validation_losses: The loss of each validation group, under a member that was not trained on it.
    """

    ranker: Ranker
    epoch_count: int
    validation_losses: np.ndarray


def train_ranker(
    folds: Sequence[Fold],
    column_names: list[str],
    feature_names: list[str],
    unit_count: int,
    seed: int,
    epoch_count: int | None = None,
) -> TrainedRanker | None:
    """Train one ranker per fold and average them.

    Args:
        folds: The data. Groups without a relevant item are ignored.
        column_names: The features in the groups' matrices.
        feature_names: Those that the ranker may use. Constant features are dropped.
        unit_count: The number of hidden units per member.
        seed: The random seed.
        epoch_count: The number of epochs. None means early stopping.

    Returns:
        The ensemble, or None if the training groups of a fold have no relevant item.
    """
    folds = [
        Fold(_drop_unlabeled(fold.training_groups), _drop_unlabeled(fold.validation_groups)) for fold in folds
    ]
    if not all(fold.training_groups for fold in folds):
        return None
    template, columns = _fit_standardization(folds[0].training_groups, column_names, feature_names)
    members = [
        _train_member(fold, template, columns, unit_count, epoch_count, np.random.default_rng([seed, index]))
        for index, fold in enumerate(folds)
    ]
    return TrainedRanker(
        Ranker.from_ensemble([member.ranker for member in members]),
        round(float(np.mean([member.epoch_count for member in members]))),
        np.concatenate([member.validation_losses for member in members]),
    )


def _drop_unlabeled(groups: Sequence[RankingGroup]) -> list[RankingGroup]:
    return [group for group in groups if group.labels.any()]


def _fit_standardization(
    groups: Sequence[RankingGroup], column_names: list[str], feature_names: list[str]
) -> tuple[Ranker, np.ndarray]:
    """Return an untrained ranker with the names, means and scales of the usable features, and their columns."""
    stride = 1 + len(groups) // _STANDARDIZATION_SAMPLE_SIZE
    sample = np.concatenate([group.features for group in groups[::stride]])
    columns = [
        column
        for column, name in enumerate(column_names)
        if name in feature_names and np.ptp(sample[:, column])
    ]
    sample = sample[:, columns]
    template = replace(
        Ranker.from_coefficients({column_names[column]: 0 for column in columns}),
        feature_means=sample.mean(axis=0),
        feature_scales=np.maximum(sample.std(axis=0), _MIN_FEATURE_SCALE),
    )
    return template, np.array(columns, int)


def _train_member(
    fold: Fold,
    template: Ranker,
    columns: np.ndarray,
    unit_count: int,
    epoch_count: int | None,
    rng: np.random.Generator,
) -> TrainedRanker:
    group_count = len(fold.training_groups)
    batch_size = int(np.clip(group_count // _TARGET_STEPS_PER_EPOCH, _MIN_BATCH_SIZE, _MAX_BATCH_SIZE))

    def build_batches(groups: Sequence[RankingGroup]) -> list[GroupBatch]:
        starts = range(0, len(groups), batch_size)
        return [
            GroupBatch.from_groups(groups[start : start + batch_size], columns, template, rng)
            for start in starts
        ]

    training_batches = build_batches([fold.training_groups[index] for index in rng.permutation(group_count)])
    validation_batches = build_batches(fold.validation_groups)

    def create_checkpoint(ranker: Ranker, epoch: int) -> TrainedRanker:
        losses = [compute_group_losses(ranker, batch) for batch in validation_batches]
        return TrainedRanker(ranker, epoch, np.concatenate([np.empty(0), *losses]))

    max_epoch_count = epoch_count or _MAX_EPOCH_COUNT
    rankers = islice(_iterate_epochs(training_batches, template, unit_count, rng), max_epoch_count)
    if epoch_count or not validation_batches:
        *_, last_ranker = rankers
        return create_checkpoint(last_ranker, max_epoch_count)

    early_stopping = EarlyStopping[TrainedRanker](_MAX_EPOCHS_WITHOUT_IMPROVEMENT, _MIN_LOSS_IMPROVEMENT)
    for epoch, ranker in enumerate(rankers, 1):
        checkpoint = create_checkpoint(ranker, epoch)
        early_stopping.update(checkpoint, math.exp(-checkpoint.validation_losses.mean()))
        if early_stopping.should_stop:
            break
    return early_stopping.best_checkpoint or checkpoint


def _iterate_epochs(
    batches: Sequence[GroupBatch], template: Ranker, unit_count: int, rng: np.random.Generator
) -> Iterator[Ranker]:
    """Run Adam indefinitely, and yield the moving average of the weights after each epoch."""
    feature_count = len(template.feature_names)
    # The weight arrays in the field order of `Ranker`.
    initial_arrays = [
        rng.normal(0, deviation, shape)
        for shape, deviation in (
            ((feature_count,), 0.0),
            ((feature_count, unit_count), 1 / math.sqrt(feature_count + 1)),
            ((feature_count, unit_count), 0.0),
            ((unit_count,), 0.0),
            ((unit_count,), 0.01),
        )
    ]
    weights = np.concatenate([array.ravel() for array in initial_arrays], dtype=np.float32)
    split_points = np.cumsum([array.size for array in initial_arrays])[:-1]

    def create_view(flat_weights: FloatArray) -> Ranker:
        segments = np.split(flat_weights, split_points)
        arrays = [
            segment.reshape(array.shape) for segment, array in zip(segments, initial_arrays, strict=True)
        ]
        return Ranker(template.feature_names, template.feature_means, template.feature_scales, *arrays)

    current_ranker = create_view(weights)
    first_moment = np.zeros_like(weights)
    second_moment = np.zeros_like(weights)
    averaged_weights = weights.copy()
    total_group_weight = sum(float(batch.targets.sum()) for batch in batches)
    step = 0
    while True:
        batch_order = np.resize(rng.permutation(len(batches)), max(len(batches), _MIN_STEPS_PER_EPOCH))
        for batch_index in batch_order.tolist():
            step += 1
            loss_gradient = compute_gradient(current_ranker, batches[batch_index]) * len(batches)
            gradient = (loss_gradient + _L2_REGULARIZATION * weights) / total_group_weight
            first_moment += (1 - _ADAM_BETA1) * (gradient - first_moment)
            second_moment += (1 - _ADAM_BETA2) * (gradient**2 - second_moment)
            denominator = np.sqrt(second_moment / (1 - _ADAM_BETA2**step)) + _ADAM_EPSILON
            weights -= _LEARNING_RATE * first_moment / (1 - _ADAM_BETA1**step) / denominator
            # The average follows the weights more closely during the first steps.
            averaged_weights += max(1 - _WEIGHT_AVERAGE_DECAY, 3 / (step + 2)) * (weights - averaged_weights)
        yield create_view(averaged_weights.copy())
