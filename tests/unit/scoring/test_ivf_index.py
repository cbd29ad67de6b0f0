"""The IVF index, compared with exact search."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from edgewise.data import Dataset, Interactions, ItemUpdate, Vocabulary, normalize_rows
from edgewise.models import serialization
from edgewise.models.artifact import ModelArtifact
from edgewise.scoring.batch import BatchScorer
from edgewise.scoring.scorer import UserQuery, score_with_fallback
from edgewise.scoring.vector_scorer import VectorScorer
from edgewise.services.publishing.ivf_builder import build_ivf_index
from edgewise.serving.nearest_neighbors import rank_by_cosine, rank_similar_items
from edgewise.text.sentence_encoder import SentenceScorer

ITEM_COUNT = 4000
TOPIC_COUNT = 40
USER_COUNT = 300


@pytest.fixture(scope="module")
def dataset():
    user_indices = np.arange(USER_COUNT, dtype=np.int32).repeat(8)
    event_count = len(user_indices)
    topic_positions = np.random.default_rng(0).integers(ITEM_COUNT // TOPIC_COUNT, size=event_count)
    item_indices = (user_indices % TOPIC_COUNT + TOPIC_COUNT * topic_positions).astype(np.int32)
    users = Vocabulary([str(index) for index in range(USER_COUNT)])
    weights = np.ones(event_count, np.float32)
    events = Interactions(users, user_indices, item_indices, weights, np.full(event_count, np.nan))
    items = Vocabulary([f"i{index}" for index in range(ITEM_COUNT)])
    return Dataset(items, np.arange(ITEM_COUNT) % 50 > 0, events)


@pytest.fixture(scope="module")
def artifact(dataset):
    rng = np.random.default_rng(0)
    topic_centers = rng.normal(size=(TOPIC_COUNT, 24))[np.arange(ITEM_COUNT) % TOPIC_COUNT]
    scorer = VectorScorer(normalize_rows(topic_centers + 0.7 * rng.normal(size=(ITEM_COUNT, 24))))
    ivf_index = build_ivf_index(scorer, dataset, None)
    artifact = ModelArtifact(
        dataset.items.ids, dataset.has_item_record, dataset.popularity, scorer, ivf_index=ivf_index
    )
    return serialization.deserialize_weights(serialization.serialize_weights(artifact))


def get_top_ids(ranking, k=10):
    return {item_id for item_id, _ in islice(ranking(None), k)}


def test_search_scans_few_items_and_has_high_recall(artifact):
    exact_artifact = replace(artifact, ivf_index=None)
    overlaps = [
        get_top_ids(rank_similar_items(artifact, item_id, []))
        & get_top_ids(rank_similar_items(exact_artifact, item_id, []))
        for item_id in artifact.item_ids[1::17]
    ]
    assert np.mean([len(overlap) for overlap in overlaps]) >= 9.5
    assert len(artifact.ivf_index.find_candidates(artifact.scorer.item_vectors[1])) < ITEM_COUNT / 3


def test_ranking_beyond_index_has_each_item_once_with_descending_scores(artifact, dataset):
    ranking = rank_similar_items(artifact, "i1", ["i41"])
    ranked_items = list(ranking(None))
    item_ids, scores = zip(*ranked_items, strict=True)
    expected_ids = {f"i{index}" for index in np.flatnonzero(dataset.has_item_record)} - {"i1", "i41"}
    assert sorted(item_ids) == sorted(expected_ids)
    assert list(scores) == sorted(scores, reverse=True)
    allowed_ids = set(item_ids[::97]) | {"i41", "unknown"}
    assert list(ranking(allowed_ids)) == [item for item in ranked_items if item[0] in allowed_ids]


@pytest.mark.parametrize("edge_kind", ["interactions", "citations"])
def test_batch_search_has_high_recall_and_applies_exclusions(artifact, dataset, edge_kind):
    query_indices = np.arange(USER_COUNT, dtype=np.int32)
    exact_scorer = BatchScorer(artifact.scorer, dataset, edge_kind)
    exact_results = exact_scorer.find_top_k(query_indices, 10)
    results = replace(exact_scorer, ivf_index=artifact.ivf_index).find_top_k(query_indices, 10)
    overlap_counts = [
        np.isin(item_indices, exact_indices).sum()
        for (item_indices, _), (exact_indices, _) in zip(results, exact_results, strict=True)
    ]
    assert np.mean(overlap_counts) >= 9.5
    for query_index, (item_indices, scores) in enumerate(results):
        excluded = [query_index] if edge_kind == "citations" else dataset.interactions.histories[query_index]
        assert len(set(item_indices) - set(excluded)) == 10
        assert dataset.has_item_record[item_indices].sum() == 10
        assert (np.diff(scores) <= 0).all()


def test_query_vector_reproduces_scores_with_dislikes(artifact):
    query = UserQuery(np.int32([1, 41]), disliked=np.int32([2]))
    expected, _ = score_with_fallback(artifact.scorer, artifact.popularity, [query])
    actual = artifact.scorer.compute_cosines(artifact.scorer.compute_query_vectors([query]))
    assert actual == pytest.approx(expected, abs=1e-6)


def test_search_finds_items_added_or_changed_after_training(artifact):
    vectors = artifact.scorer.item_vectors
    text_artifact = replace(
        artifact, scorer=SentenceScorer(vectors, "unused", np.zeros(ITEM_COUNT, np.uint64))
    )
    updates = [ItemUpdate("new", True, vectors[1]), ItemUpdate("i2", True, vectors[1])]
    updated = text_artifact.with_item_updates(updates)
    assert get_top_ids(rank_by_cosine(updated, vectors[1], []), 3) == {"new", "i1", "i2"}


def test_unclustered_vectors_get_no_index(dataset):
    scorer = VectorScorer(normalize_rows(np.random.default_rng(0).normal(size=(ITEM_COUNT, 128))))
    assert build_ivf_index(scorer, dataset, None) is None
