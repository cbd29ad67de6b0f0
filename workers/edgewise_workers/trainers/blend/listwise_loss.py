"""The ranker's loss, a softmax cross-entropy over each ranking group, and its gradient."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgewise.data import FloatArray
from edgewise.models.blend.ranker import MAX_Z_SCORE, Ranker
from edgewise_workers.trainers.blend.ranking_groups import RankingGroup

#: Irrelevant candidates from this rank on are subsampled.
_FIRST_SUBSAMPLED_RANK = 40
#: One in this many of them is kept.
_SUBSAMPLING_FACTOR = 3


@dataclass(frozen=True, eq=False)
class GroupBatch:
    """Concatenated ranking groups.

    Attributes:
        group_starts: The `(group_count,)` first row of each group.
        group_sizes: The `(group_count,)` number of rows of each group.
        inputs: The `(row_count, feature_count)` standardized features.
        context_inputs: The `(group_count, feature_count)` means of the inputs over all candidates.
        logit_corrections: The `(row_count,)` score offsets that compensate for subsampling.
        targets: The `(row_count,)` label weights. Their sum over a group is the weight of that group.
    """

    group_starts: np.ndarray
    group_sizes: np.ndarray
    inputs: FloatArray
    context_inputs: FloatArray
    logit_corrections: FloatArray
    targets: FloatArray

    @classmethod
    def from_groups(
        cls, groups: Sequence[RankingGroup], columns: np.ndarray, ranker: Ranker, rng: np.random.Generator
    ) -> GroupBatch:
        """Select the feature `columns`, standardize them as `ranker` does, and subsample the negatives."""
        sizes = np.array([len(group.item_indices) for group in groups])
        starts = sizes.cumsum() - sizes
        group_indices = np.repeat(np.arange(len(groups)), sizes)
        ranks = np.arange(len(group_indices)) - starts[group_indices]
        candidate_counts = np.array([group.candidate_count for group in groups])
        is_candidate = ranks < candidate_counts[group_indices]

        features = np.concatenate([group.features for group in groups])[:, columns]
        inputs = ((features - ranker.feature_means) / ranker.feature_scales).clip(-MAX_Z_SCORE, MAX_Z_SCORE)
        context_inputs = np.add.reduceat(inputs * is_candidate[:, None], starts) / candidate_counts[:, None]

        labels = np.concatenate([group.labels for group in groups])
        # A group's weight grows with the square root of its number of relevant items.
        targets = labels / np.sqrt(np.bincount(group_indices, labels))[group_indices]
        is_subsampled = (ranks >= _FIRST_SUBSAMPLED_RANK) & is_candidate & ~labels
        is_kept = ~is_subsampled | (rng.integers(_SUBSAMPLING_FACTOR, size=len(labels)) == 0)
        kept_sizes = np.bincount(group_indices[is_kept])
        return cls(
            group_starts=kept_sizes.cumsum() - kept_sizes,
            group_sizes=kept_sizes,
            inputs=np.ascontiguousarray(inputs[is_kept], np.float32),
            context_inputs=np.ascontiguousarray(context_inputs, np.float32),
            logit_corrections=(is_subsampled[is_kept] * np.log(_SUBSAMPLING_FACTOR)).astype(np.float32),
            targets=targets[is_kept].astype(np.float32),
        )

    def sum_by_group(self, values: np.ndarray) -> np.ndarray:
        """Sum `(row_count,)` values over each group."""
        return np.add.reduceat(values, self.group_starts)

    def expand_to_rows(self, values: np.ndarray) -> np.ndarray:
        """Repeat each group's value for all of its rows."""
        return np.repeat(values, self.group_sizes, axis=0)


def compute_group_losses(ranker: Ranker, batch: GroupBatch) -> np.ndarray:
    """Return the `(group_count,)` losses."""
    _, log_probabilities = _run_forward_pass(ranker, batch)
    return batch.sum_by_group(-log_probabilities * batch.targets)


def compute_gradient(ranker: Ranker, batch: GroupBatch) -> FloatArray:
    """Return the gradient of the summed loss: the flattened weight arrays of `Ranker`, in field order."""
    activations, log_probabilities = _run_forward_pass(ranker, batch)
    group_weights = batch.expand_to_rows(batch.sum_by_group(batch.targets))
    score_gradients = np.exp(log_probabilities) * group_weights - batch.targets
    # The factor `output_weights` is applied after the reductions, where it is cheaper.
    unit_gradients = (activations > 0) * score_gradients[:, None]
    group_membership = np.repeat(np.eye(len(batch.group_sizes), dtype=np.float32), batch.group_sizes, axis=1)
    bias_gradients = group_membership @ unit_gradients * ranker.output_weights
    gradients = (
        score_gradients @ batch.inputs,
        batch.inputs.T @ unit_gradients * ranker.output_weights,
        batch.context_inputs.T @ bias_gradients,
        bias_gradients.sum(axis=0),
        score_gradients @ activations,
    )
    return np.concatenate([gradient.ravel() for gradient in gradients])


def _run_forward_pass(ranker: Ranker, batch: GroupBatch) -> tuple[FloatArray, FloatArray]:
    """Return the hidden activations and each item's log probability within its group."""
    activations = batch.inputs @ ranker.hidden_weights
    activations += batch.expand_to_rows(batch.context_inputs @ ranker.context_weights + ranker.hidden_bias)
    np.maximum(activations, 0, out=activations)
    scores = (
        batch.inputs @ ranker.linear_weights + activations @ ranker.output_weights + batch.logit_corrections
    )
    scores -= batch.expand_to_rows(np.maximum.reduceat(scores, batch.group_starts))
    return activations, scores - batch.expand_to_rows(np.log(batch.sum_by_group(np.exp(scores))))
