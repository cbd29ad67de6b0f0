"""Negative sampling for a softmax over a large catalog: similar users share a sample of high-scoring items.

Most of a user's softmax mass is on a few nearby items, which a uniform sample rarely contains.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from edgewise.data import IndexArray
from edgewise.scoring.top_k import select_top_k
from edgewise_workers.trainers.bigi.sparse import SparsityPattern, gather_rows

_USERS_PER_GROUP = 256
#: The limit keeps the time and memory of sampling linear in the user count and in the item count.
_MAX_GROUP_COUNT = 256
#: The weight of the uniform component of the proposal distribution, which gives every item a nonzero probability.
_UNIFORM_WEIGHT = 0.3
#: Bounds the memory of the (group_count, item_count) temporaries.
_GROUPS_PER_BLOCK = 32


class UserGroups(NamedTuple):
    """A partition of the users.

    Attributes:
        user_order: (user_count,), the user indices sorted by group.
        sizes: The number of users in each group.
        centroids: (group_count, dimension), the mean user vector of each group.
    """

    user_order: IndexArray
    sizes: list[int]
    centroids: Tensor


def group_users(user_vectors: Tensor) -> UserGroups:
    """Assign each user to the most similar of a random sample of users."""
    seed_count = min(max(len(user_vectors) // _USERS_PER_GROUP, 1), _MAX_GROUP_COUNT)
    seed_indices = torch.randperm(len(user_vectors), device=user_vectors.device)[:seed_count]
    assignments = (user_vectors @ normalize(user_vectors[seed_indices]).T).argmax(dim=1)
    sizes = assignments.unique(return_counts=True)[1].tolist()
    user_order = assignments.argsort(stable=True)
    centroids = torch.stack([members.mean(dim=0) for members in user_vectors[user_order].split(sizes)])
    return UserGroups(user_order.cpu().numpy().astype(np.int32), sizes, centroids)


def sample_negative_items(
    centroids: Tensor, item_vectors: Tensor, negative_count: int
) -> tuple[Tensor, Tensor]:
    """Draw negatives by priority sampling: a sum over them, each divided by its probability, is unbiased.

    Args:
        centroids: (group_count, dimension).
        item_vectors: (item_count, dimension).
        negative_count: The number of negatives per group. If it is at least `item_count`, all items are returned.

    Returns:
        Distinct item indices and their log inclusion probabilities, both (group_count, negative_count) and on
        the device of `item_vectors`.
    """
    item_count = len(item_vectors)
    device = item_vectors.device
    if negative_count >= item_count:
        all_indices = torch.arange(item_count, device=device).repeat(len(centroids), 1)
        return all_indices, item_vectors.new_zeros(all_indices.shape)
    # Generating random numbers costs more than scoring, so the groups share one vector at random offsets.
    noise = torch.rand(item_count, device=device).clamp_(min=1e-12).reciprocal_().repeat(2)
    offsets = torch.randint(item_count, (len(centroids),))
    negatives = []
    probabilities = []
    blocks = zip(centroids.split(_GROUPS_PER_BLOCK), offsets.split(_GROUPS_PER_BLOCK), strict=True)
    for block_centroids, block_offsets in blocks:
        weights = (block_centroids @ item_vectors.T).softmax(dim=1)
        weights.mul_(1 - _UNIFORM_WEIGHT).add_(_UNIFORM_WEIGHT / item_count)
        priorities = torch.stack([noise[offset : offset + item_count] for offset in block_offsets.tolist()])
        top_indices = _select_top_indices(priorities.mul_(weights), negative_count + 1)
        thresholds = priorities.gather(1, top_indices[:, -1:])
        negatives.append(top_indices[:, :-1])
        probabilities.append(weights.gather(1, top_indices[:, :-1]) / thresholds)
    return torch.cat(negatives), torch.cat(probabilities).clamp(max=1).log()


def _select_top_indices(priorities: Tensor, k: int) -> Tensor:
    """Return the column indices of each row's `k` largest values, in descending order of value."""
    if priorities.is_cuda:
        return priorities.topk(k).indices
    # On a CPU, NumPy's vectorized partition is faster than `topk`.
    return torch.as_tensor(np.array([select_top_k(row, k) for row in priorities.numpy()], np.int64))


def find_false_negatives(
    user_items: SparsityPattern, group_sizes: list[int], negatives: Tensor
) -> tuple[Tensor, ...]:
    """Find the sampled negatives that a user has an edge to.

    Args:
        user_items: (user_count, item_count), with the users sorted by group.
        group_sizes: The number of users in each group.
        negatives: (group_count, negative_count), the item indices sampled for each group.

    Returns:
        For each group, indices into its flattened (group_size, negative_count) logits.
    """
    device = negatives.device
    group_count, negative_count = negatives.shape
    item_count = user_items.matrix.shape[1]
    first_users = np.cumsum([0, *group_sizes])
    first_entries = user_items.matrix.indptr[first_users]
    group_indices = np.arange(group_count).repeat(group_sizes)
    indices_in_group = np.arange(len(group_indices)) - first_users[group_indices]
    # For each user: the offset of their row in the lookup table, and in the logits of their group.
    table_offsets = torch.as_tensor(group_indices % _GROUPS_PER_BLOCK * item_count, device=device)
    logit_offsets = torch.as_tensor(indices_in_group * negative_count, device=device)
    logit_columns = torch.arange(negative_count, dtype=torch.int32, device=device)
    column_blocks = []
    for start in range(0, group_count, _GROUPS_PER_BLOCK):
        block = negatives[start : start + _GROUPS_PER_BLOCK]
        entries = slice(first_entries[start], first_entries[start + len(block)])
        column_by_item = logit_columns.new_full((len(block), item_count), -1)
        column_by_item.scatter_(1, block, logit_columns.expand_as(block))
        entry_offsets = gather_rows(table_offsets, user_items.row_indices[entries])
        table_indices = entry_offsets + user_items.column_indices[entries]
        column_blocks.append(gather_rows(column_by_item.view(-1), table_indices))
    entry_columns = torch.cat(column_blocks)
    sampled_entries = (entry_columns >= 0).nonzero()[:, 0]
    user_indices = gather_rows(user_items.row_indices, sampled_entries)
    logit_indices = gather_rows(logit_offsets, user_indices) + gather_rows(entry_columns, sampled_entries)
    boundaries = torch.searchsorted(
        sampled_entries, torch.as_tensor(first_entries[1:-1], device=device).long()
    )
    return logit_indices.tensor_split(boundaries.tolist())
