"""Behavior that DKN and GLORY share."""

import gc
import subprocess
import sys
from dataclasses import replace
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np
import pytest
import torch

from edgewise.data import Document, Impressions, Mention, Vocabulary
from edgewise.errors import Unsuited
from edgewise.models.news.input_embeddings import compute_hash_embeddings, embed_titles
from edgewise.models.news.linear_features import RankingBatch
from edgewise.models.news.padding import build_length_mask, pad_sequences
from edgewise.models.news.titles import get_title
from edgewise.models.serialization import deserialize_weights, serialize_weights
from edgewise.scoring.scorer import ItemContent, UserQuery
from edgewise.text.sentence_encoder import get_document_text
from edgewise_workers.trainers import MODELS
from edgewise_workers.trainers.dkn import trainer as dkn_trainer
from edgewise_workers.trainers.glory import trainer as glory_trainer
from edgewise_workers.trainers.news import preprocessing
from edgewise_workers.trainers.news.trainer import NewsTrainer
from edgewise_workers.training import text_encoding
from edgewise_workers.training.procedure import train_model
from edgewise_workers.training.protocol import TrainingContext
from support.news_data import (
    ITEM_COUNT,
    build_news_dataset,
    build_settings,
    compute_held_out_auc,
    fit_scorer,
    generate_topical_dataset,
    generate_varied_dataset,
    train_news_model,
)

pytestmark = pytest.mark.parametrize("model_name", ["dkn", "glory"])


def build_query(*item_indices):
    return UserQuery(np.array(item_indices, np.int32))


@cache
def get_trained_scorer(model_name):
    return fit_scorer(model_name, generate_varied_dataset(), tune_words=True)


def test_training_learns_words_from_impressions(model_name):
    result = train_news_model(model_name, generate_topical_dataset("words", 300), epochs=1)
    assert result.metrics["auc"] > 0.95 > 0.65 > result.baseline_metrics["auc"]
    assert set(result.metrics) >= {"auc", "mrr", "ndcg5", "ndcg10", "ilad", "ilmd"}


@pytest.mark.parametrize("has_timestamps", [True, False])
def test_training_learns_from_clicks_without_impressions(model_name, has_timestamps):
    dataset = generate_topical_dataset("words", 150)
    events = dataset.interactions
    timestamps = (
        np.arange(len(events)) % 4 * 1000.0 + events.user_indices if has_timestamps else events.times * np.nan
    )
    dataset = replace(dataset, interactions=replace(events, times=timestamps), impressions=Impressions())
    assert compute_held_out_auc(model_name, dataset, epochs=1) > 0.8


def test_training_learns_a_signal_that_only_entities_carry(model_name):
    dataset = generate_topical_dataset("entities", fresh=True)
    assert compute_held_out_auc(model_name, dataset, epochs=2) > 0.9
    assert compute_held_out_auc(model_name, dataset, epochs=2, entities=False) < 0.65


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_numpy_scores_equal_torch_logits(model_name, preset):
    settings = build_settings(model_name, preset=preset, word_vectors="random", dropout=0)
    module = {"dkn": dkn_trainer, "glory": glory_trainer}[model_name]
    trainer = NewsTrainer(
        generate_varied_dataset(), settings, TrainingContext(), torch.device("cpu"), use_entity_contexts=True
    )
    network = module.build_network(trainer)
    histories = [[5, 0, 7, 5, 30], [], [9]]
    history_indices, lengths = pad_sequences([history[::-1] for history in histories])
    candidate_indices = np.arange(40, dtype=np.int32)
    batch = RankingBatch(
        history_indices,
        build_length_mask(lengths, history_indices.shape[1]),
        np.tile(candidate_indices, (3, 1)),
    )
    snapshot = trainer.sampler.final_snapshot
    expected = trainer.add_linear_term(
        module.compute_logits(network, trainer, batch, snapshot), batch, snapshot
    )

    scorer = deserialize_weights(serialize_weights(module.export_scorer(network, trainer)))
    scores = scorer.score([build_query(*history) for history in histories], candidate_indices)
    np.testing.assert_allclose(scores, expected.detach(), atol=2e-5, rtol=1e-4)


def test_score_is_independent_of_other_candidates(model_name):
    scorer = get_trained_scorer(model_name)
    candidate_indices = np.array([9, 0, 150, 9], np.int32)
    queries = [build_query(1, 2, 3), build_query()]
    expected = scorer.score(queries)[:, candidate_indices]
    np.testing.assert_allclose(scorer.score(queries, candidate_indices), expected, atol=1e-5)


def test_encode_reproduces_trained_item_vectors(model_name):
    scorer = get_trained_scorer(model_name)
    vectors = scorer.encode([ItemContent(document) for document in generate_varied_dataset().documents[:30]])
    np.testing.assert_allclose(vectors, scorer.item_vectors[:30], atol=1e-3)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [0] + [1] * 29, atol=1e-5)


def test_new_article_is_scored_from_its_vector(model_name):
    scorer = get_trained_scorer(model_name)
    documents = [
        Document('"Unclosed quote, word3', categories=["new desk"], mentions=[Mention("Q-new", ["quote"])]),
        Document(mentions=[Mention("Q03")]),
        Document(),
    ]
    vectors = scorer.encode(list(map(ItemContent, documents)))
    assert vectors.any(axis=1).tolist() == [True, True, False]
    extended_scorer = replace(scorer, item_vectors=np.vstack([scorer.item_vectors, vectors]))
    scores = extended_scorer.score(
        [build_query(4), build_query(4, ITEM_COUNT), build_query(4, ITEM_COUNT + 2)]
    )
    assert np.isfinite(scores).all()
    assert scores[0, ITEM_COUNT] != scores[0, ITEM_COUNT + 1]
    assert not np.allclose(scores[0, :ITEM_COUNT], scores[1, :ITEM_COUNT])
    np.testing.assert_allclose(scores[0, :ITEM_COUNT], scorer.score([build_query(4)])[0], atol=1e-5)


def test_long_history_is_truncated_to_latest_clicks(model_name):
    history = range(1, 80)
    queries = [build_query(*history, 90), build_query(*history, 91), build_query(100, *history, 90)]
    scores = get_trained_scorer(model_name).score(queries)
    assert not np.allclose(scores[0], scores[1])
    np.testing.assert_array_equal(scores[0], scores[2])


def test_seed_determines_weights(model_name):
    weights, same_seed_weights, other_seed_weights = (
        serialize_weights(fit_scorer(model_name, generate_varied_dataset(), seed=seed)) for seed in (1, 1, 2)
    )
    assert weights == same_seed_weights != other_seed_weights


@pytest.mark.parametrize("item_count", [1, 2])
def test_tiny_catalog_gives_finite_scores(model_name, item_count):
    dataset = build_news_dataset([Document("Hello"), Document()][:item_count], [(0, 0, np.nan)])
    scorer = train_news_model(model_name, dataset).final_fit.scorer
    assert np.isfinite(scorer.score([build_query(), build_query(0)])).all()


def test_catalog_without_words_or_entities_is_rejected(model_name):
    with pytest.raises(Unsuited, match="titles"):
        fit_scorer(model_name, build_news_dataset([Document()] * 2, [(0, 0, np.nan)]))


def test_abstracts_and_their_entities_are_ignored(model_name):
    def add_abstract(document):
        if not document or any(mention.entity == "Q19" for mention in document.mentions):
            return document
        return replace(
            document,
            text="An abstract on Paris",
            categories=[*document.categories, "sub"],
            mentions=[*document.mentions, Mention("Q19", ["Paris"])],
        )

    dataset = generate_varied_dataset()
    dataset_with_abstracts = replace(dataset, documents=list(map(add_abstract, dataset.documents)))
    expected = serialize_weights(fit_scorer(model_name, dataset))
    assert serialize_weights(fit_scorer(model_name, dataset_with_abstracts)) == expected


@pytest.fixture
def encoded_texts(monkeypatch):
    """The texts that the sentence encoder receives."""
    texts = []

    def encode_texts(_encoder_name, titles):
        texts.extend(titles)
        return embed_titles(None, titles, "en")

    monkeypatch.setattr(text_encoding, "encode_texts", encode_texts)
    monkeypatch.setattr(text_encoding, "_vector_cache", WeakKeyDictionary())
    monkeypatch.setattr(preprocessing, "embed_words", lambda _, words: compute_hash_embeddings(words))
    return texts


def test_job_encodes_each_text_once_and_releases_the_cache(model_name, encoded_texts):
    dataset = replace(generate_varied_dataset(), items=Vocabulary(generate_varied_dataset().items.ids))
    train_model(MODELS[model_name], dataset, build_settings(model_name, word_vectors="pretrained", epochs=1))
    texts = list(map(get_document_text, dataset.documents))
    vectors = train_model(MODELS["text"], dataset, MODELS["text"].settings()).final_fit.scorer.item_vectors
    np.testing.assert_allclose(vectors, embed_titles(None, texts, "en"), atol=1e-6)
    assert sorted(encoded_texts) == sorted({*texts, *map(get_title, dataset.documents)})
    del dataset
    gc.collect()
    assert not text_encoding._vector_cache


def test_retraining_encodes_only_new_titles(model_name, encoded_texts, monkeypatch):
    def get_unchanged_title_embeddings(scorer):
        return scorer.layout.unpack_vectors(scorer.item_vectors[:-1])[-1][:, :16]

    monkeypatch.setattr(preprocessing, "_MIN_REUSED_TITLE_COUNT", 10)
    dataset = generate_varied_dataset()
    previous_scorer = fit_scorer(model_name, dataset, word_vectors="pretrained")
    encoded_texts.clear()
    text_encoding._vector_cache.clear()
    edited_dataset = replace(dataset, documents=[*dataset.documents[:-1], Document("fresh news")])
    settings = build_settings(model_name, word_vectors="pretrained", epochs=1)
    scorer = (
        MODELS[model_name]
        .fit(edited_dataset, settings, TrainingContext(previous_scorer=previous_scorer))
        .scorer
    )
    assert encoded_texts == ["fresh news"]
    np.testing.assert_allclose(
        get_unchanged_title_embeddings(previous_scorer), get_unchanged_title_embeddings(scorer), atol=1e-5
    )


def test_serving_does_not_import_torch(model_name, tmp_path):
    (tmp_path / "weights").write_bytes(serialize_weights(get_trained_scorer(model_name)))
    script = (
        "import sys, numpy\n"
        "from edgewise.data import Document\n"
        "from edgewise.models.serialization import deserialize_weights\n"
        "from edgewise.scoring.scorer import ItemContent, UserQuery\n"
        "scorer = deserialize_weights(open('weights', 'rb').read())\n"
        "scorer.score([UserQuery(numpy.arange(3))])\n"
        "scorer.encode([ItemContent(Document('word1 word2'))])\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
