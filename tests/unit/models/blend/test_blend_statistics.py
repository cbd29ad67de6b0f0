"""The blend's item statistics, compared with dense reference implementations."""

import numpy as np
import pytest

from edgewise.data import Activity, Document
from edgewise.models.blend.activity import ActivityStatistics
from edgewise.models.blend.features.activity import compute_activity_features
from edgewise.models.blend.features.ease import compute_l2_regularization
from edgewise.models.blend.ranker import build_feature_matrix
from edgewise.models.blend.tfidf import TfidfModel, count_terms
from edgewise_workers.trainers.blend import neighbors
from edgewise_workers.trainers.blend.assembly import assemble_scorer
from support.news_data import build_news_dataset

ITEM_COUNT = 25


@pytest.fixture(scope="module")
def dataset():
    draws = np.random.default_rng(0).integers((40, ITEM_COUNT), size=(300, 2))
    pairs = {(int(user_index), int(item_index)) for user_index, item_index in draws}
    return build_news_dataset([Document()] * ITEM_COUNT, [(*pair, np.nan) for pair in sorted(pairs)])


def test_cooccurrence_table_equals_weighted_cosines(dataset, monkeypatch):
    monkeypatch.setattr(neighbors, "_PRODUCTS_PER_BLOCK", 500)
    user_items = dataset.user_items.toarray()
    user_items = user_items * (user_items.sum(axis=1, keepdims=True) + 1) ** -0.3
    user_items /= np.sqrt((user_items**2).sum(axis=0) + 0.1)
    expected = user_items.T @ user_items * (1 - np.eye(ITEM_COUNT))

    item_indices = np.arange(ITEM_COUNT, dtype=np.int32)
    neighbor_indices, cosines = neighbors.build_cooccurrence_table(dataset).get_neighbors(item_indices)
    actual = np.zeros((ITEM_COUNT, ITEM_COUNT))
    np.add.at(actual, (item_indices[:, None], neighbor_indices), cosines)
    np.testing.assert_allclose(actual, expected, atol=0.008)


def test_long_history_is_split_into_baskets():
    dataset = build_news_dataset([Document()] * 1000, [(0, item_index, np.nan) for item_index in range(1000)])
    assert np.diff(neighbors.build_basket_matrix(dataset).indptr).tolist() == [400, 400, 200]


def test_ease_weights_equal_ridge_regression_on_other_items(dataset):
    user_items = dataset.user_items.toarray()
    gram = user_items.T @ user_items
    gram += np.diag(compute_l2_regularization(gram.diagonal(), len(user_items)))
    ease = assemble_scorer(dataset, "interactions", {}, 0).components["ease"]
    other_items = np.arange(1, ITEM_COUNT, dtype=np.int32)
    weights = ease.predict_scores(
        other_items, np.eye(ITEM_COUNT - 1, dtype=np.float32), np.zeros(1, np.int32)
    )
    np.testing.assert_allclose(weights[:, 0], np.linalg.solve(gram[1:, 1:], gram[1:, 0]), atol=1e-3)


def test_packed_documents_get_same_weights_as_trained_documents():
    documents = [
        Document("red fox", "red " * 40, ["Ann Lee"], ["zoo"]),
        Document("blue fox", authors=["Lee, Ann"]),
    ]
    tfidf = TfidfModel("en", count_terms(documents, "en"))
    new_items = np.int32([2, 3])
    matrix = tfidf.build_matrix(4, new_items, tfidf.pack_documents(documents))
    np.testing.assert_allclose(matrix.weights[[2, 3]].data, matrix.weights[[0, 1]].data, rtol=1e-6)
    cosines = matrix.compute_cosines(np.int32([0]), new_items)[:, 0]
    np.testing.assert_allclose(cosines[:, 0], [1, 1, 1, 0], atol=1e-6)
    assert 0 < cosines[0, 1] < 0.5
    assert cosines[1, 1] == pytest.approx(1)
    products = matrix.compute_products([tfidf.vectorize_document(documents[0])], new_items)[0]
    np.testing.assert_allclose(products, cosines, atol=1e-6)


def test_activity_order_and_batching_do_not_affect_features(monkeypatch):
    monkeypatch.setattr("edgewise.models.blend.activity._MAX_RECORDS_PER_BATCH", 1000)
    rng = np.random.default_rng(0)
    activity = Activity(
        rng.integers(900, size=3000, dtype=np.int32),
        rng.uniform(1.7e9, 1.7001e9, 3000),
        rng.integers(3, size=3000),
    )
    single_batch = ActivityStatistics().with_activity(activity)
    incremental = ActivityStatistics()
    for batch in np.array_split(rng.permutation(3000), 17):
        incremental = incremental.with_activity(activity.select(batch))

    def compute_matrix(statistics, timestamp):
        features = compute_activity_features(statistics, np.arange(1000, dtype=np.int32), timestamp)
        return build_feature_matrix(features, list(features), 1000)

    for timestamp in (single_batch.latest_time, 0.0, 4e9):
        expected = compute_matrix(single_batch, timestamp)
        assert np.isfinite(expected).all()
        np.testing.assert_allclose(compute_matrix(incremental, timestamp), expected, atol=1e-5)
    assert single_batch.trending_items.tolist() == incremental.trending_items.tolist()


def test_impression_count_halves_after_half_life():
    impressions = Activity(np.zeros(8, np.int32), np.full(8, 1e9), np.full(8, Activity.SHOWN))
    statistics = ActivityStatistics().with_activity(impressions)
    features = compute_activity_features(statistics, np.zeros(1, np.int32), 1e9 + 3600)
    counts = np.expm1([features["impression_count_1h"][0], features["impression_count_15m"][0]])
    assert counts == pytest.approx([4, 0.5], 1e-4)


def test_refit_keeps_features_that_all_data_would_not_qualify_for(monkeypatch):
    monkeypatch.setattr("edgewise.models.blend.features.ease._MAX_MODEL_ITEMS", 2)
    documents = [Document()] * 10
    timed_events = [
        (user_index, item_index, 1.0 + item_index) for user_index in range(2) for item_index in range(2)
    ]
    untimed_events = [(2, item_index, np.nan) for item_index in range(2, 10)]
    previous = assemble_scorer(build_news_dataset(documents, timed_events), "interactions", {}, 0)
    assert {"ease", "transitions"} <= previous.components.keys()

    full_dataset = build_news_dataset(documents, timed_events + untimed_events)
    assert (
        not {"ease", "transitions"} & assemble_scorer(full_dataset, "interactions", {}, 0).components.keys()
    )
    refitted = assemble_scorer(full_dataset, "interactions", {}, 0, previous)
    assert refitted.list_feature_names() == previous.list_feature_names()
