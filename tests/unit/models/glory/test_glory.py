"""Compares GLORY with a direct implementation of the paper's equations, and tests its use of transitions."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from scipy.special import softmax

from edgewise.data import Document, Mention
from edgewise.scoring.scorer import ItemContent, UserQuery
from edgewise_workers.trainers.glory import GlorySettings
from support.news_data import (
    ITEM_COUNT,
    TOPIC_COUNT,
    build_news_dataset,
    compute_held_out_auc,
    fit_scorer,
    generate_article,
    generate_varied_dataset,
)


def apply_linear(layer, inputs):
    return inputs @ layer.weight + layer.bias


def apply_pooling(pooling, members):
    members = np.array(members)
    return softmax(np.tanh(apply_linear(pooling.hidden_layer, members)) @ pooling.query) @ members


def apply_self_attention(encoder, members):
    projections = np.split(apply_linear(encoder.qkv_projection, members), 3, 1)
    queries, keys, values = (np.split(projection, encoder.head_count, 1) for projection in projections)
    heads = [
        softmax(query @ key.T / np.sqrt(query.shape[1]), 1) @ value
        for query, key, value in zip(queries, keys, values, strict=True)
    ]
    return apply_pooling(encoder.pooling, np.hstack(heads))


def select_top_neighbors(weights, k):
    return [index for index in np.argsort(-weights, kind="stable")[:k] if weights[index]]


def test_paper_preset_equals_reference_equations():
    dataset = generate_varied_dataset()
    scorer = fit_scorer(
        "glory", dataset, preset="paper", word_vectors="random", dimension=40, word_dimension=30, hidden=20
    )
    network = scorer.network
    articles = scorer.preprocessor.preprocess_documents(dataset.documents)
    item_transitions = dataset.item_transitions.toarray()
    entity_weights = np.pad((dataset.entity_transitions + dataset.entity_transitions.T).toarray(), (1, 0))
    graph_encoder = network.graph_encoder
    gru = torch.nn.GRUCell(40, 40).double().requires_grad_(False)
    for suffix, layer in (("ih", graph_encoder.input_gates), ("hh", graph_encoder.recurrent_gates)):
        getattr(gru, f"weight_{suffix}").copy_(torch.tensor(layer.weight.T))
        getattr(gru, f"bias_{suffix}").copy_(torch.tensor(layer.bias))

    @cache
    def encode_title(index):
        words = articles.word_embeddings[articles.word_indices[index, : articles.title_lengths[index]]]
        return apply_self_attention(network.title_encoder, words) if len(words) else np.zeros(40)

    @cache
    def compute_state(index, round_count, hop_count):
        if not round_count:
            return encode_title(index)
        message = np.zeros(40)
        for predecessor in select_top_neighbors(item_transitions[:, index], 8) if hop_count else []:
            state = compute_state(predecessor, round_count - 1, hop_count - 1)
            message += state @ graph_encoder.message_weights[round_count - 1]
        previous_state = compute_state(index, round_count - 1, hop_count)
        return gru(torch.tensor(message), torch.tensor(previous_state, dtype=torch.float64)).numpy()

    def compute_entity_views(encoder, entity_indices):
        if not entity_indices:
            return []
        pooled = apply_self_attention(encoder.encoder, articles.entity_embeddings[entity_indices])
        return [apply_linear(encoder.output_projection, pooled)]

    def get_entities(index):
        return [entity for entity in articles.mentioned_entities[index] if entity]

    def encode_history_item(index):
        local_views = compute_entity_views(network.local_entity_encoder, get_entities(index))
        return apply_pooling(
            network.history_pooling, [encode_title(index), compute_state(index, 3, 2), *local_views]
        )

    def encode_candidate(index):
        entities = get_entities(index)
        neighbors = [
            neighbor for entity in entities for neighbor in select_top_neighbors(entity_weights[entity], 10)
        ]
        local_views = compute_entity_views(network.local_entity_encoder, entities)
        global_views = compute_entity_views(network.global_entity_encoder, neighbors)
        return apply_pooling(network.candidate_pooling, [encode_title(index), *local_views, *global_views])

    history_indices = [3, 18, 8, 26, 3, 0]
    candidate_indices = [0, 1, 2, 4, 11, 35]
    user = apply_self_attention(
        network.user_encoder, np.array([encode_history_item(index) for index in history_indices])
    )
    expected = [encode_candidate(index) @ user for index in candidate_indices]
    scores = scorer.score([UserQuery(np.array(history_indices))], np.array(candidate_indices))[0]
    np.testing.assert_allclose(scores, expected, atol=1e-6, rtol=1e-3)


def generate_briefing_dataset():
    """Each user clicks one of 40 identical briefings. Only a briefing's predecessors reveal its topic."""
    rng = np.random.default_rng(0)
    user_count = 600
    documents = [generate_article(index % TOPIC_COUNT, "words", rng) for index in range(ITEM_COUNT)]
    documents += [Document("briefing")] * 40

    def sample_item(topic):
        return int(rng.integers(ITEM_COUNT // TOPIC_COUNT) * TOPIC_COUNT + topic % TOPIC_COUNT)

    events = [(user, ITEM_COUNT + user % 40, np.nan) for user in range(user_count)]
    for user in range(user_count, user_count + 160):
        events += [(user, sample_item(user), np.nan), (user, ITEM_COUNT + user % 40, np.nan)]
    impressions = [
        (user, 60.0 * user, [sample_item(user + offset) for offset in range(TOPIC_COUNT)])
        for user in range(user_count)
    ]
    return build_news_dataset(documents, events, impressions)


def generate_sequential_dataset():
    """All titles are identical, and each user clicks consecutive items."""
    last_items = list(enumerate(np.random.default_rng(0).integers(40, size=300).tolist()))
    events = [(user, (item - offset) % 40, np.nan) for user, item in last_items for offset in (2, 1, 0)]
    impressions = [
        (user, 60.0 * user, [(item + offset) % 40 for offset in (1, 9, 20)]) for user, item in last_items
    ]
    return build_news_dataset([Document("a part")] * 40, events, impressions)


@pytest.mark.parametrize(
    ("generate_dataset", "use_linear_term"),
    [(generate_briefing_dataset, False), (generate_sequential_dataset, True)],
)
def test_training_learns_a_signal_that_only_transitions_carry(generate_dataset, use_linear_term):
    assert compute_held_out_auc("glory", generate_dataset(), epochs=2, cues=use_linear_term) > 0.9
    assert (
        compute_held_out_auc("glory", generate_dataset(), epochs=2, cues=use_linear_term, news_graph=False)
        < 0.65
    )


@pytest.fixture(scope="module")
def scorer():
    return fit_scorer("glory", generate_varied_dataset())


def mentions_entity(document, entity_id):
    return any(mention.entity == entity_id for mention in document.mentions)


def test_updated_predecessors_change_only_scores_that_depend_on_them(scorer):
    scorer = replace(scorer, item_vectors=np.vstack([scorer.item_vectors, scorer.item_vectors[5:6]]))
    queries = [UserQuery(np.array([ITEM_COUNT])), UserQuery(np.array([7]))]
    scores = scorer.score(queries)
    updated_scores = scorer.with_neighbors({ITEM_COUNT: np.arange(20, 36, dtype=np.int32)}, {}).score(queries)
    assert not np.allclose(scores[0], updated_scores[0])
    np.testing.assert_array_equal(scores[1], updated_scores[1])
    np.testing.assert_array_equal(scores, scorer.score(queries))


def test_updated_entity_neighbors_equal_reencoding(scorer):
    documents = generate_varied_dataset().documents
    queries = [UserQuery(np.array([7, 9]))]
    updated_scorer = scorer.with_neighbors({}, {"Q03": ["Q07", "unknown", "Q01"], "unknown": ["Q03"]})
    reencoded_scorer = replace(
        updated_scorer,
        item_vectors=updated_scorer.encode(list(map(ItemContent, documents))),
        has_changed_neighbors=scorer.has_changed_neighbors,
    )
    np.testing.assert_allclose(updated_scorer.score(queries), reencoded_scorer.score(queries), atol=1e-3)
    is_changed = np.abs(updated_scorer.score(queries) - scorer.score(queries))[0] > 0
    assert is_changed.tolist() == [mentions_entity(document, "Q03") for document in documents]


def test_edited_article_ignores_neighbors_of_its_former_entities(scorer):
    index = [mentions_entity(document, "Q03") for document in generate_varied_dataset().documents].index(True)
    vectors = scorer.item_vectors.copy()
    vectors[index] = scorer.encode(
        [ItemContent(Document("word1 word2", mentions=[Mention("Q09", ["word1"])]))]
    )
    edited_scorer = replace(scorer, item_vectors=vectors)
    updated_scorer = edited_scorer.with_neighbors({}, {"Q03": ["Q07"]})
    queries = [UserQuery(np.array([7, 9]))]
    assert updated_scorer.score(queries)[0, index] == edited_scorer.score(queries)[0, index]


def test_model_without_graphs_ignores_neighbor_updates():
    scorer = fit_scorer("glory", generate_varied_dataset(), news_graph=False, entity_graph=False)
    queries = [UserQuery(np.array([7]))]
    updated_scorer = scorer.with_neighbors({7: np.array([1], np.int32)}, {"Q03": ["Q07"]})
    np.testing.assert_array_equal(updated_scorer.score(queries), scorer.score(queries))


def test_heads_must_divide_dimension():
    with pytest.raises(ValidationError, match=r"heads \(4\) must divide dimension \(50\)"):
        GlorySettings(dimension=50, heads=4)
