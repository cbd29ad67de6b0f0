"""BiGI training and scoring on synthetic and degenerate graphs."""

from functools import cache
from typing import Any

import numpy as np
import pytest
import torch
from pydantic import ValidationError

from edgewise.data import Dataset, Interactions, Vocabulary, normalize_rows
from edgewise.errors import Diverged, Unsuited
from edgewise.models import serialization
from edgewise.scoring.scorer import UserQuery
from edgewise_workers.trainers.bigi import MODEL, BigiSettings
from edgewise_workers.trainers.bigi.bipartite import BipartiteGraph
from edgewise_workers.trainers.bigi.export import export_network
from edgewise_workers.trainers.bigi.network import BigiNetwork
from edgewise_workers.training.procedure import TrainingResult, train_model
from edgewise_workers.training.protocol import FitResult, TrainingContext

PRESETS = ["default", "paper"]
FAST_PAPER_SETTINGS = {"preset": "paper", "epochs": 25, "learning_rate": 0.02, "batch": 256}


def build_dataset(matrix: object) -> Dataset:
    user_count, item_count = np.shape(matrix)
    user_indices, item_indices = (indices.astype(np.int32) for indices in np.nonzero(matrix))
    weights = np.ones(len(user_indices), np.float32)
    times = np.full(len(user_indices), np.nan)
    events = Interactions(
        Vocabulary([f"u{index}" for index in range(user_count)]), user_indices, item_indices, weights, times
    )
    return Dataset(
        Vocabulary([f"i{index}" for index in range(item_count)]), np.ones(item_count, bool), events
    )


def generate_communities(user_count: int = 120, item_count: int = 60) -> Dataset:
    """Each user interacts with about half of the items whose index equals theirs modulo 4."""
    is_same_community = np.arange(user_count)[:, None] % 4 == np.arange(item_count) % 4
    return build_dataset(is_same_community & (np.random.default_rng(0).random(is_same_community.shape) < 0.5))


def fit_bigi(dataset: Dataset, **settings: Any) -> FitResult[BigiSettings]:
    return MODEL.fit(dataset, BigiSettings(**{"dimension": 16} | settings), TrainingContext())


@cache
def train_on_communities(**settings: Any) -> TrainingResult:
    return train_model(MODEL, generate_communities(), BigiSettings(dimension=16, **settings))


def build_user_queries(dataset: Dataset, fit_result: FitResult[BigiSettings]) -> list[UserQuery]:
    user_vectors = fit_result.user_vectors
    histories = enumerate(dataset.interactions.histories)
    return [
        UserQuery(history, None if user_vectors is None else user_vectors[user_index])
        for user_index, history in histories
    ]


def build_query(*history: int) -> UserQuery:
    return UserQuery(np.array(history, np.int32))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"start": "random", "learning_rate": 0.05},
        FAST_PAPER_SETTINGS,
    ],
)
def test_training_recovers_communities(settings: dict[str, Any]) -> None:
    result = train_on_communities(**settings)
    assert result.metrics["recall"] > 0.9 > 3 * result.baseline_metrics["recall"]
    assert result.final_fit.settings.epochs


@pytest.mark.parametrize("ranking", ["softmax", "margin"])
@pytest.mark.parametrize("user_input", ["history", "learned"])
def test_exported_scorer_matches_network(ranking: str, user_input: str) -> None:
    torch.manual_seed(0)
    dataset = generate_communities()
    settings = BigiSettings(preset="paper", dimension=8, ranking=ranking, user_input=user_input)
    network = BigiNetwork(BipartiteGraph(dataset.user_items), settings)
    fit_result = export_network(network, np.ones(120, bool), np.ones(60, bool), settings)
    with torch.no_grad():
        embeddings = network.encoder(network.graph)
        if network.mlp:
            expected = (
                network.mlp.score_pairs(embeddings, *np.divmod(np.arange(120 * 60), 60)).view(120, 60).numpy()
            )
        else:
            expected = normalize_rows(embeddings.users.numpy()) @ normalize_rows(embeddings.items.numpy()).T
    scorer = serialization.deserialize_weights(serialization.serialize_weights(fit_result.scorer))
    candidate_indices = np.array([7, 3], np.int32)
    np.testing.assert_allclose(scorer.score(build_user_queries(dataset, fit_result)), expected, atol=1e-5)
    np.testing.assert_allclose(
        scorer.score(build_user_queries(dataset, fit_result), candidate_indices),
        expected[:, candidate_indices],
        atol=1e-5,
    )


def test_default_preset_scores_by_cosine_to_encoded_history() -> None:
    fit_result = fit_bigi(generate_communities(), epochs=10)
    scorer = fit_result.scorer
    outdated_vector = np.full(16, 0.25, np.float32)
    queries = [
        build_query(1, 5),
        build_query(5, 1, 5, 5),
        UserQuery(np.array([1, 5], np.int32), outdated_vector),
        build_query(2, 6),
    ]
    vectors = scorer.compute_user_vectors(queries)
    scores = scorer.score(queries)
    assert fit_result.user_vectors is None
    np.testing.assert_allclose(np.linalg.norm(np.r_[vectors, scorer.item_vectors], axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(scores, vectors @ scorer.item_vectors.T, atol=1e-6)
    np.testing.assert_allclose(vectors[1:3], vectors[[0, 0]], atol=1e-6)
    assert (scores.argmax(axis=1) % 4).tolist() == [1, 1, 1, 2]


def test_paper_preset_scores_user_without_embedding() -> None:
    scorer = train_on_communities(**FAST_PAPER_SETTINGS).final_fit.scorer
    scores = scorer.score([build_query(*range(community, 32, 4)) for community in range(4)])
    assert (scores.argmax(axis=1) % 4).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("preset", PRESETS)
def test_isolated_nodes_have_zero_vectors_and_do_not_affect_scores(preset: str) -> None:
    matrix = generate_communities().user_items.toarray()
    unpadded_scorer = fit_bigi(build_dataset(matrix), preset=preset, epochs=2).scorer
    padded_scorer = fit_bigi(build_dataset(np.pad(matrix, ((1, 0), (1, 0)))), preset=preset, epochs=2).scorer
    assert not padded_scorer.item_vectors[0].any()
    assert not padded_scorer.compute_user_vectors([build_query(), build_query(0)]).any()
    np.testing.assert_allclose(
        padded_scorer.score([build_query(0, 3)])[:, 1:], unpadded_scorer.score([build_query(2)]), atol=1e-5
    )


@pytest.mark.parametrize("preset", PRESETS)
def test_seed_determines_weights(preset: str) -> None:
    dataset = generate_communities(600, 40)
    first, repeated, reseeded = (
        serialization.serialize_weights(
            fit_bigi(dataset, preset=preset, epochs=2, negatives=16, batch=1024, seed=seed).scorer
        )
        for seed in (1, 1, 2)
    )
    assert first == repeated != reseeded


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(
    "matrix", [[[1]], [[1, 1]], [[1], [1]], [[1, 0], [0, 0]], np.ones((3, 3)), np.eye(20)]
)
def test_degenerate_graphs_give_finite_scores(preset: str, matrix: object) -> None:
    dataset = build_dataset(matrix)
    fit_result = fit_bigi(dataset, preset=preset, epochs=None if preset == "default" else 5)
    assert np.isfinite(fit_result.scorer.score(build_user_queries(dataset, fit_result))).all()
    assert np.array_equal(fit_result.scorer.item_vectors.any(axis=1), dataset.popularity > 0)


def test_dataset_without_interactions_raises_unsuited() -> None:
    with pytest.raises(Unsuited):
        fit_bigi(build_dataset([[0, 0]]))


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("epochs", [1, 20])
@pytest.mark.parametrize("learning_rate", [1e9, 1e30])
def test_excessive_learning_rate_raises_diverged(preset: str, epochs: int, learning_rate: float) -> None:
    with pytest.raises(Diverged):
        fit_bigi(generate_communities(), preset=preset, epochs=epochs, learning_rate=learning_rate)


def test_infomax_loss_is_reported_and_decreases() -> None:
    losses = []
    settings = BigiSettings(preset="paper", dimension=16, epochs=15, learning_rate=0.01, corruption=0.2)
    MODEL.fit(
        generate_communities(),
        settings,
        TrainingContext(report_progress=lambda fraction, **metrics: losses.append(metrics["infomax"])),
    )
    assert losses[0] > 0.65
    assert losses[-1] < 0.4


def test_even_hop_count_is_rejected() -> None:
    with pytest.raises(ValidationError, match="odd"):
        BigiSettings(hops=2)
