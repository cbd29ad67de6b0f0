"""The blend on impressions."""

from dataclasses import replace

import numpy as np
import pytest

from edgewise.data import Activity, Document, create_empty_indices, normalize_rows
from edgewise.evaluation.impressions import MAX_ACTIVITY_LAG, extract_activity, replay_activity
from edgewise.models.blend import item_encoding
from edgewise.models.blend.activity import ActivityStatistics
from edgewise.scoring.scorer import ItemContent, UserQuery
from edgewise.scoring.vector_scorer import VectorScorer
from edgewise.text.sentence_encoder import SentenceScorer
from support.blend_data import create_indices, reload_weights, train_blend
from support.news_data import TOPIC_COUNT, build_news_dataset, generate_topical_dataset


def generate_trend_dataset(has_random_clicks=False):
    """Every 100 impressions, six new articles replace the old ones, and all users click the same one."""
    rng = np.random.default_rng(0)
    impressions = []
    for index in range(1000):
        shown_items = index // 100 * 6 + np.arange(6)
        if has_random_clicks:
            shown_items = rng.permutation(shown_items)
        impressions.append((index % 50, 60.0 * index, list(shown_items)))
    return build_news_dataset([Document()] * 70, [], impressions)


def generate_untitled_dataset():
    """Return a topical dataset without text, and a one-hot topic vector for each item."""
    dataset = generate_topical_dataset("words", 300, fresh=True)
    item_count = len(dataset.items)
    topic_vectors = np.eye(TOPIC_COUNT, dtype=np.float32)[np.arange(item_count) % TOPIC_COUNT]
    return replace(dataset, documents=[Document()] * item_count), topic_vectors


@pytest.fixture(scope="module")
def training_result():
    return train_blend(generate_trend_dataset())


def test_live_click_rates_rank_articles_unknown_to_training(training_result):
    assert training_result.metrics["auc"] > 0.85
    assert training_result.baseline_metrics["auc"] == pytest.approx(0.5)
    assert "activity" not in training_result.final_fit.scorer.unsupported_capabilities


def test_impression_clicks_do_not_leak_into_its_features():
    assert train_blend(generate_trend_dataset(has_random_clicks=True)).metrics["auc"] < 0.58


def test_activity_raises_article_and_leaves_original_scorer_unchanged(training_result):
    scorer = training_result.final_fit.scorer
    query = UserQuery(create_empty_indices())
    original_scores = scorer.score([query])
    item_indices = np.int32([65] * 60 + [66] * 30 + [500])
    timestamps = np.linspace(90_000, 91_000, 91) // 500 * 500
    kinds = np.repeat([Activity.INTERACTED, Activity.SHOWN], [30, 61])
    updated = scorer.with_activity(Activity(item_indices, timestamps, kinds))
    assert updated.score([query])[0].argmax() == 65
    assert original_scores[0].argmax() != 65
    np.testing.assert_array_equal(scorer.score([query]), original_scores)


def test_replay_includes_only_earlier_activity(training_result):
    dataset = generate_trend_dataset()
    initial_scorer = replace(training_result.final_fit.scorer, activity=ActivityStatistics())
    timestamps = dataset.impressions.times[1:100]
    scorers = replay_activity(initial_scorer, timestamps, extract_activity(dataset))
    lags = timestamps - [scorer.activity.latest_time for scorer in scorers]
    assert lags.min() == 60
    assert lags.max() == 60 * MAX_ACTIVITY_LAG


def test_sentence_embeddings_rank_articles_added_after_training(monkeypatch):
    dataset, topic_vectors = generate_untitled_dataset()
    text_scorer = SentenceScorer(topic_vectors, "encoder", np.zeros(len(topic_vectors), np.int64))
    fit_result = train_blend(dataset, text=text_scorer).final_fit
    assert fit_result.settings.kept == ("text",)

    monkeypatch.setattr(item_encoding, "encode_texts", lambda _, texts: topic_vectors[list(map(int, texts))])
    scorer = reload_weights(fit_result.scorer)
    new_vectors = scorer.encode([ItemContent(Document(str(topic))) for topic in range(TOPIC_COUNT)])
    updated = replace(scorer, item_vectors=np.vstack([scorer.item_vectors, new_vectors]))
    new_items = np.arange(len(scorer.item_vectors), len(updated.item_vectors), dtype=np.int32)
    assert updated.score([UserQuery(create_indices(2, 6))], new_items).argmax() == 2


def test_auxiliary_model_is_kept_only_if_it_improves_auc():
    dataset, topic_vectors = generate_untitled_dataset()
    noise = normalize_rows(np.random.default_rng(0).normal(size=topic_vectors.shape).astype(np.float32))
    result = train_blend(dataset, dkn=VectorScorer(noise), glory=VectorScorer(topic_vectors))
    assert result.final_fit.settings.kept == ("glory",)
    assert result.metrics["auc"] > 0.95
    assert reload_weights(result.final_fit.scorer).auxiliary.weight > 0
