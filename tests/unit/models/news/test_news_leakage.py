"""The inputs of a training sample or a held-out impression come only from strictly earlier events."""

from dataclasses import replace

import numpy as np
import pytest

from edgewise.data import Document, Impressions, Mention
from edgewise_workers.trainers.news.preprocessing import preprocess_catalog
from edgewise_workers.trainers.news.sampler import ClickSampler
from edgewise_workers.training.protocol import TrainingContext
from edgewise_workers.training.splits.impressions import split_impressions
from support.news_data import build_news_dataset, build_settings, fit_scorer

USER_COUNT = 30
STEP_COUNT = 10
ITEM_COUNT = USER_COUNT * STEP_COUNT


@pytest.fixture(params=["impressions", "timed clicks", "untimed clicks"])
def dataset(request):
    """Item n is clicked once, by user n % USER_COUNT at step n // USER_COUNT, so its index gives its time."""
    documents = [
        Document(f"story {index}", mentions=[Mention(f"Q{index:03}")]) for index in range(ITEM_COUNT)
    ]
    impressions = [
        (index % USER_COUNT, float(index // USER_COUNT), [index, (index + 7) % ITEM_COUNT])
        for index in range(ITEM_COUNT)
    ]
    dataset = build_news_dataset(documents, [], impressions)
    if request.param != "impressions":
        dataset = replace(dataset, impressions=Impressions())
    if request.param == "untimed clicks":
        dataset = replace(
            dataset, interactions=replace(dataset.interactions, times=np.full(ITEM_COUNT, np.nan))
        )
    return dataset


def sample_batches(dataset):
    settings = build_settings("glory", history=STEP_COUNT)
    articles = preprocess_catalog(dataset, settings, TrainingContext(), use_entity_contexts=False).articles
    return list(ClickSampler(dataset, articles, settings).sample_epoch(10**6))


def test_history_is_exactly_the_earlier_clicks(dataset):
    clicks = []
    for batch, _ in sample_batches(dataset):
        samples = zip(batch.history_indices, batch.history_mask, batch.candidate_indices, strict=True)
        for history, mask, (click, *negatives) in samples:
            assert history[mask].tolist() == list(range(click - USER_COUNT, -1, -USER_COUNT))
            assert click not in negatives
            clicks.append(click)
    assert sorted(clicks) == list(range(ITEM_COUNT))


def test_snapshot_excludes_simultaneous_and_later_transitions(dataset):
    edge_count = 0
    for batch, snapshot in sample_batches(dataset):
        first_item_of_step = batch.candidate_indices[:, 0].min() // USER_COUNT * USER_COUNT
        assert not snapshot.predecessors.neighbor_counts[first_item_of_step:].any()
        assert not snapshot.entity_neighbors.neighbor_counts[1 + first_item_of_step :].any()
        assert not snapshot.item_statistics[first_item_of_step:, 2].any()
        edge_count += snapshot.predecessors.neighbor_counts.sum()
    assert edge_count


def test_split_uses_one_cutoff_for_all_users(dataset):
    split = split_impressions(dataset, 0)
    cutoff = 8 * USER_COUNT
    assert sorted(split.train.interactions.item_indices) == list(range(cutoff))
    assert (split.train.impressions.times < 8).all()
    assert split.train.item_transitions[:, cutoff:].nnz == 0
    predecessor_counts = fit_scorer("glory", split.train).predecessors.neighbor_counts
    assert predecessor_counts[USER_COUNT:cutoff].all()
    assert not predecessor_counts[cutoff:].any()
    held_out_clicks = []
    for holdout in (split.validation_holdout, split.test_holdout):
        clicks = holdout.impressions.item_indices[holdout.impressions.clicked]
        for query, click in zip(holdout.queries, clicks, strict=True):
            assert query.history.tolist() == list(range(click % USER_COUNT, click, USER_COUNT))
        held_out_clicks += clicks.tolist()
    assert sorted(held_out_clicks) == list(range(cutoff, ITEM_COUNT))


def test_history_excludes_simultaneous_clicks():
    dataset = build_news_dataset([Document("story")] * 4, [(0, 0, np.nan), (0, 1, 5.0), (0, 2, 5.0)])
    for batch, _ in sample_batches(dataset):
        assert set(batch.history_indices[batch.history_mask]) <= {0}


def test_tiny_log_is_not_split():
    dataset = build_news_dataset([Document("story")] * 4, [(0, index, np.nan) for index in range(4)])
    assert split_impressions(dataset, 0) is None
