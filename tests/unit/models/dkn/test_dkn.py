"""Compares DKN with a direct implementation of the paper's equations."""

from functools import cache

import numpy as np
import pytest
import torch
from torch.nn import functional

from edgewise.data import Document, Mention
from edgewise.models.news.titles import align_title
from edgewise.scoring.scorer import UserQuery
from edgewise_workers.trainers.news.trainer import compute_click_loss
from support.news_data import fit_scorer, generate_varied_dataset


@cache
def get_paper_scorer():
    return fit_scorer("dkn", generate_varied_dataset(), preset="paper", word_vectors="random")


def apply_transform(layer, embeddings):
    return np.tanh(embeddings @ layer.weight + layer.bias)


def apply_reference_kcnn(kcnn, articles, index):
    """Apply a two-dimensional convolution over three stacked channels."""
    entity_indices = articles.entity_indices[index]
    channels = [
        articles.word_embeddings[articles.word_indices[index]],
        apply_transform(kcnn.entity_transform, articles.entity_embeddings[entity_indices]),
        apply_transform(kcnn.context_transform, articles.context_embeddings[entity_indices]),
    ]
    image = torch.tensor(np.stack(channels))
    features = []
    for width, taps in enumerate(np.split(kcnn.filters, [1, 3, 6]), 1):
        kernel = torch.tensor(taps).reshape(width, 3, 100, 100).permute(3, 1, 0, 2)
        length = max(articles.title_lengths[index], width)
        feature_maps = functional.conv2d(image[:, :length], kernel, torch.tensor(kcnn.biases[width - 1]))
        features.append(feature_maps.relu().amax((1, 2)).numpy())
    return np.concatenate(features)


def apply_reference_mlp(mlp, left, right):
    weight = np.vstack([mlp.left_layer.weight, mlp.right_weight])
    hidden = np.maximum(np.r_[left, right] @ weight + mlp.left_layer.bias, 0)
    return (hidden @ mlp.output_layer.weight + mlp.output_layer.bias)[0]


def test_paper_preset_equals_reference_equations():
    scorer = get_paper_scorer()
    network = scorer.network
    articles = scorer.preprocessor.preprocess_documents(generate_varied_dataset().documents)
    history_indices = [3, 18, 7, 26]
    candidate_indices = [1, 2, 9, 11, 35]
    history = np.stack([apply_reference_kcnn(network.kcnn, articles, index) for index in history_indices])
    expected = []
    for index in candidate_indices:
        candidate = apply_reference_kcnn(network.kcnn, articles, index)
        weights = np.exp([apply_reference_mlp(network.attention, click, candidate) for click in history])
        expected.append(apply_reference_mlp(network.predictor, weights @ history / weights.sum(), candidate))
    scores = scorer.score([UserQuery(np.array(history_indices))], np.array(candidate_indices))[0]
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_log_loss_equals_binary_cross_entropy():
    logits = torch.tensor([[2.0, -1.0, 0.5]])
    expected = functional.binary_cross_entropy(logits.sigmoid(), torch.tensor([[1.0, 0, 0]]))
    assert compute_click_loss(logits, "log") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("overrides", "depends_on_candidate"),
    [({}, True), ({"product": False}, True), ({"attention": False}, False)],
)
def test_user_embedding_depends_on_candidate_only_with_attention(overrides, depends_on_candidate):
    scorer = fit_scorer("dkn", generate_varied_dataset(), **overrides)
    embeddings = np.hstack(scorer.layout.unpack_vectors(scorer.item_vectors))[None]
    users = scorer.network.encode_users(embeddings[:, 1:9], np.ones((1, 8), bool), embeddings[:, 20:30])[0]
    assert (np.ptp(users, axis=0).max() > 1e-4) == depends_on_candidate


def test_context_embedding_is_the_neighbor_mean():
    table = get_paper_scorer().preprocessor.entity_table
    index_by_id = table.vocabulary.index_by_id
    neighbors = table.embeddings[[index_by_id["Q04"], index_by_id["Q06"]]]
    np.testing.assert_allclose(
        table.context_embeddings[index_by_id["Q05"]], neighbors.mean(axis=0), atol=0.01
    )


@pytest.mark.parametrize(
    ("overrides", "channel_count"), [({}, 3), ({"context": False}, 2), ({"entities": False}, 1)]
)
def test_ablation_removes_its_channels(overrides, channel_count):
    scorer = fit_scorer("dkn", generate_varied_dataset(), **overrides)
    assert scorer.network.kcnn.filters.shape[1] == 16 * channel_count


def test_entity_is_aligned_with_each_word_of_its_mention():
    mentions = [Mention("Q1", ["New York"]), Mention("Q2"), Mention("Q3", ["Paris"])]
    document = Document("\"New York's new mayor", "Back from Paris", mentions=mentions)
    words, entity_ids = align_title(document, 20, include_entities=True)
    assert words == ["new", "york", "s", "new", "mayor", ""]
    assert entity_ids == ["Q1", "Q1", "", "", "", "Q2"]
