"""Training examples for the ranker: lists of items with the features that serving would compute, and labels."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from edgewise.data import BoolArray, FloatArray, IndexArray, find_unique_indices
from edgewise.evaluation.impressions import replay_activity
from edgewise.models.blend.arrays import isin_sorted
from edgewise.models.blend.scorer import BlendScorer
from edgewise.scoring.batch import build_user_query, get_row_indices
from edgewise_workers.training.splits.edges import EdgeSplit
from edgewise_workers.training.splits.impressions import ImpressionHoldout

#: The number of random items outside the candidates per group. They teach the ranker to score requested items.
_RANDOM_ITEM_COUNT = 6
_GROUPS_PER_PROGRESS_REPORT = 500


@dataclass(frozen=True, eq=False)
class RankingGroup:
    """The items of one query.

    Attributes:
        query_index: The index of the user, paper or impression.
        item_indices: The candidates in retrieval order, followed by other items.
        features: The `(len(item_indices), feature_count)` raw features.
        candidate_count: The number of candidates.
        labels: Whether each item is relevant.
    """

    query_index: int
    item_indices: IndexArray
    features: FloatArray
    candidate_count: int
    labels: BoolArray

    def with_labels(self, relevance: csr_array) -> RankingGroup:
        """Return a copy that is labeled by its row of a `(query_count, item_count)` relevance matrix."""
        relevant_items = np.sort(get_row_indices(relevance, self.query_index))
        return replace(self, labels=isin_sorted(self.item_indices, relevant_items))


def iterate_edge_groups(
    scorer: BlendScorer, split: EdgeSplit, query_indices: IndexArray, relevance: csr_array, seed: int
) -> Iterator[RankingGroup]:
    """Yield a group for each user or paper of `split.train` that has candidates."""
    feature_names = scorer.list_feature_names()
    rng = np.random.default_rng(seed)
    items_with_record = np.flatnonzero(split.train.has_item_record)
    for query_index in query_indices.tolist():
        if split.edge_kind == "citations":
            context = scorer.create_paper_context(query_index)
        else:
            context = scorer.create_context(build_user_query(split.train, query_index))
        candidates = context.candidates
        random_items = find_unique_indices(rng.choice(items_with_record, _RANDOM_ITEM_COUNT).astype(np.int32))
        if not len(candidates):
            continue
        excluded_items = np.sort(np.concatenate([candidates, context.profile.known_items]))
        item_indices = np.concatenate([candidates, random_items[~isin_sorted(random_items, excluded_items)]])
        features = scorer.extract_feature_matrix(context, item_indices, feature_names)
        group = RankingGroup(query_index, item_indices, features, len(candidates), np.zeros(0, bool))
        yield group.with_labels(relevance)


def iterate_impression_groups(scorer: BlendScorer, holdout: ImpressionHoldout) -> Iterator[RankingGroup]:
    """Yield the shown items of each impression. `scorer` must not include any of the holdout's activity."""
    feature_names = scorer.list_feature_names()
    impressions = holdout.impressions
    for index, current_scorer in enumerate(replay_activity(scorer, impressions.times, holdout.activity)):
        entries = slice(*impressions.offsets[index : index + 2])
        item_indices = impressions.item_indices[entries]
        context = current_scorer.create_context(holdout.queries[index])
        features = current_scorer.extract_feature_matrix(context, item_indices, feature_names)
        yield RankingGroup(index, item_indices, features, len(item_indices), impressions.clicked[entries])


def iterate_catalog_groups(
    scorer: BlendScorer, holdout: ImpressionHoldout, feature_names: list[str], stride: int
) -> Iterator[RankingGroup]:
    """Yield the candidates from the whole catalog for every `stride`-th impression, if they contain a click."""
    impressions = holdout.impressions
    replayed_scorers = enumerate(replay_activity(scorer, impressions.times, holdout.activity))
    for index, current_scorer in islice(replayed_scorers, 0, None, stride):
        entries = slice(*impressions.offsets[index : index + 2])
        clicked_items = impressions.item_indices[entries][impressions.clicked[entries]]
        context = current_scorer.create_context(holdout.queries[index])
        labels = np.isin(context.candidates, clicked_items)
        if labels.any():
            features = current_scorer.extract_feature_matrix(context, context.candidates, feature_names)
            yield RankingGroup(index, context.candidates, features, len(context.candidates), labels)


def collect_groups(
    groups: Iterable[RankingGroup], expected_count: int, report_progress: Callable[[float], None]
) -> list[RankingGroup]:
    """Return `groups` as a list, and periodically report the completed fraction of `expected_count`."""
    collected: list[RankingGroup] = []
    for group in groups:
        if len(collected) % _GROUPS_PER_PROGRESS_REPORT == 0:
            report_progress(len(collected) / expected_count)
        collected.append(group)
    return collected
