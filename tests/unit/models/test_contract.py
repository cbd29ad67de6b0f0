"""The contract of every model, on a dataset whose interactions, citations and content share the same topics."""

import json
import random
from functools import cache

import numpy as np
import pytest

from edgewise.data import (
    Citations,
    Dataset,
    Document,
    Impressions,
    Interactions,
    KnowledgeGraph,
    Mention,
    Vocabulary,
)
from edgewise.models import serialization
from edgewise.scoring.scorer import UserQuery
from edgewise_workers.trainers import MODELS
from edgewise_workers.training.procedure import train_model

TOPICS = [
    "football striker, league match, penalty kick, goal keeper, cup final, stadium crowd",
    "interest rate, central bank, stock market, bond yield, credit risk, trade deficit",
    "protein folding, gene expression, cell membrane, enzyme activity, immune response, amino acid",
]
ITEM_COUNT = 90
USER_COUNT = 90
FAST_SETTINGS = {
    "bigi": {"epochs": 30},
    "dkn": {"word_vectors": "random", "epochs": 3},
    "glory": {"word_vectors": "random", "epochs": 3},
    "kge": {"epochs": 15, "dimension": 16},
}
#: One query per topic. The histories use only the first 12 items.
QUERIES = [UserQuery(np.arange(topic, 12, 3, dtype=np.int32)) for topic in range(3)]


@cache
def build_dataset():
    """Item n and user n belong to topic n % 3, and all edges and words stay within a topic."""
    rng = random.Random(0)
    users = Vocabulary([f"user-{index:02}" for index in range(USER_COUNT)])
    items = Vocabulary([f"i{index:02}" for index in range(ITEM_COUNT)])
    entities = Vocabulary([f"e{index:02}" for index in range(ITEM_COUNT)])

    def sample_items(topic, count):
        return rng.sample(range(topic % 3, ITEM_COUNT, 3), count)

    def generate_document(item_index):
        phrases = rng.sample(TOPICS[item_index % 3].split(", "), 4)
        title = f"The {phrases[0]} and the {phrases[1]}"
        text = f"We report on the {phrases[2]}. It depends on the {phrases[3]}."
        return Document(title, text, mentions=[Mention(entities.ids[item_index])])

    events = [
        (user_index, item_index, 1000 * step + user_index)
        for user_index in range(USER_COUNT)
        for step, item_index in enumerate(sample_items(user_index, 8))
    ]
    user_indices, item_indices, times = np.array(events, np.int32).T.copy()
    impression_records = []
    for user_index, item_index, timestamp in events:
        shown_indices = [item_index, *sample_items(user_index + 1, 2), *sample_items(user_index + 2, 2)]
        shown_ids = [items.ids[index] for index in shown_indices]
        impression_records.append((timestamp, user_index, shown_ids, shown_ids[:1]))
    edges = [
        (source, target)
        for source in range(ITEM_COUNT)
        for target in sample_items(source, 5)
        if target != source
    ]
    sources, targets = np.array(edges, np.int32).T
    return Dataset(
        items,
        np.ones(ITEM_COUNT, bool),
        Interactions(
            users, user_indices, item_indices, np.ones(len(events), np.float32), times.astype(float)
        ),
        Citations(sources, targets),
        [generate_document(index) for index in range(ITEM_COUNT)],
        knowledge=KnowledgeGraph(entities, Vocabulary(["near"]), sources, np.zeros_like(sources), targets),
        impressions=Impressions.from_records(sorted(impression_records), items),
    )


def fit_model(model_name):
    spec = MODELS[model_name]
    settings = spec.settings(seed=7, **FAST_SETTINGS.get(model_name, {}))
    return train_model(spec, build_dataset(), settings).final_fit


fit_model_cached = cache(fit_model)


@pytest.mark.parametrize("model_name", MODELS)
def test_model_recommends_items_of_the_query_topic(model_name):
    scores = fit_model_cached(model_name).scorer.score(QUERIES)
    if model_name == "popular":
        dataset = build_dataset()
        edge_counts = np.bincount(np.r_[dataset.interactions.item_indices, dataset.citations.targets])
        assert scores[0].argmax() == edge_counts.argmax()
    else:
        top_indices = np.argsort(-scores[:, 12:], axis=1)[:, :10]
        assert (top_indices % 3 == np.arange(3)[:, None]).mean() >= 0.9


@pytest.mark.parametrize("model_name", MODELS)
def test_same_seed_gives_same_scores(model_name):
    expected = fit_model_cached(model_name).scorer.score(QUERIES)
    np.testing.assert_allclose(fit_model(model_name).scorer.score(QUERIES), expected, atol=1e-4)


@pytest.mark.parametrize("model_name", MODELS)
def test_serialized_weights_preserve_scores_and_contain_no_user_ids(model_name):
    fit_result = fit_model_cached(model_name)
    weights = serialization.serialize_weights(fit_result.scorer)
    restored_scorer = serialization.deserialize_weights(weights)
    for candidate_indices in None, np.array([40, 13, 77], np.int32):
        expected = fit_result.scorer.score(QUERIES, candidate_indices)
        assert np.isfinite(expected).all()
        np.testing.assert_allclose(restored_scorer.score(QUERIES, candidate_indices), expected, atol=1e-4)
    assert b"user-" not in weights
    json.dumps(fit_result.settings.model_dump(mode="json"))
