"""The translational models, compared with hand-computed values and with direct implementations of their equations."""

from itertools import product

import numpy as np
import pytest

from edgewise.data import KnowledgeGraph, Vocabulary
from edgewise.models.kge.translations import TranslationParameters
from edgewise_workers.trainers.kge import KgeSettings
from edgewise_workers.trainers.kge.embedding_table import EmbeddingTable
from edgewise_workers.trainers.kge.losses import DISTANCE_EPSILON, compute_margin_loss
from edgewise_workers.trainers.kge.model import TranslationalModel
from edgewise_workers.trainers.kge.sampling import TripleBatch, TripleSampler

METHODS = ["transe", "transh", "transr", "transd"]
ENTITY_COUNT = 7
DIMENSION = 4


def create_floats(values):
    return np.array(values, np.float32)


def create_indices(values):
    return np.array(values, np.int32)


def build_knowledge_graph(triples, entity_count):
    heads, relations, tails = create_indices(triples).T
    ids = (
        Vocabulary([f"{index:05}" for index in range(count)]) for count in (entity_count, relations.max() + 1)
    )
    return KnowledgeGraph(*ids, heads, relations, tails)


TRIPLES = [(0, 0, 1), (0, 0, 2), (3, 0, 1), (4, 0, 4), (5, 0, 0), (1, 1, 6), (6, 1, 2)]
BATCH = TripleBatch(create_indices([0]), create_indices([[0, 0, 3, 4, 5], [1, 2, 1, 4, 0]]))


@pytest.mark.parametrize(
    ("method", "projection", "difference"),
    [
        # h = (1, 2), t = (3, 1) and r = (0, 1).
        ("transe", [], (-2, 2)),
        ("transh", [0.6, 0.8], (-2 + 0.4 * 0.6, 2 + 0.4 * 0.8)),  # w . (h - t) = -0.4
        ("transr", [[0, 2], [1, 1]], (4 - 2, 3 + 1 - 4)),  # M h = (4, 3), M t = (2, 4)
        ("transd", [1, -1], (3 - 2, 0 + 1 - 2)),  # p(h) = h + 2 r_p = (3, 0), p(t) = t - r_p = (2, 2)
    ],
)
def test_distance_matches_hand_computed_value(method, projection, difference):
    entities = create_floats([[1, 2], [3, 1]])
    translations = TranslationParameters(
        method, create_floats([[[0, -1], [0, 1]]]), create_floats([projection]), create_floats([2, -1])
    )
    distances = translations.compute_distances(
        entities, create_floats([5, 10]), 0, create_indices([0, 1]), create_indices([1, 0])
    )
    assert [distances[0, 1], distances[1, 0]] == pytest.approx([np.dot(difference, difference)] * 2)


def test_margin_loss_matches_hand_computed_values():
    queries, targets = create_floats([[[0, 0], [0, 0]]]), create_floats([[[3, 4], [1, 0]]])
    result = compute_margin_loss(
        queries, targets, create_floats([[[0, 2], [0, 9]]]), np.ones((1, 2), bool), margin=1.0
    )
    assert result.loss == pytest.approx(1 + 5 - 2, abs=1e-3)
    np.testing.assert_allclose(result.target_gradients, [[[0.6, 0.8], [0, 0]]], atol=1e-3)
    np.testing.assert_allclose(result.negative_gradients, [[[0, -1], [0, 0]]], atol=1e-3)


def test_adagrad_sums_repeated_rows_and_clips_norm():
    table = EmbeddingTable(
        create_floats([[0, 0], [0.5, 0], [0.9, 0]]), "adagrad", learning_rate=0.6, max_norm=1.0
    )
    table.apply_gradients(create_indices([0, 2, 0]), create_floats([[1, 2], [-1, 0], [1, 0]]))
    # Row 0 has the gradient (2, 2), so its accumulator is 1 + 8.
    np.testing.assert_allclose(table.values, [[-0.4, -0.4], [0.5, 0], [1, 0]], atol=1e-6)


def build_randomized_model(method, **settings):
    """Return a model with random weights, because all methods start as TransE, and its tables by name."""
    rng = np.random.default_rng(0)
    settings = KgeSettings(method=method, dimension=DIMENSION, projection_rate=1, **settings)
    model = TranslationalModel(build_knowledge_graph(TRIPLES, ENTITY_COUNT), settings, rng)
    attributes = vars(model) | vars(model.projection)
    tables = {name: value for name, value in attributes.items() if isinstance(value, EmbeddingTable)}
    for name, table in tables.items():
        if name != "normals":
            table.values[:] = rng.uniform(-0.4, 0.4, table.values.shape)
    return model, tables


def compute_reference_distance(method, weights, head, relation, tail, side):
    def project_entity(entity):
        matrix = np.eye(DIMENSION)
        if method == "transh":
            matrix -= np.outer(weights["normals"][relation], weights["normals"][relation])
        if method == "transr":
            matrix = weights["matrices"][relation].reshape(DIMENSION, DIMENSION)
        if method == "transd":
            matrix += np.outer(
                weights["relation_projections"][relation], weights["entity_projections"][entity]
            )
        return matrix @ weights["entities"][entity]

    uses_inverse_relation = side == 0 and "inverse_relations" in weights
    relation_vector = (
        -weights["inverse_relations"][relation] if uses_inverse_relation else weights["relations"][relation]
    )
    return np.sqrt(
        np.sum((project_entity(head) + relation_vector - project_entity(tail)) ** 2) + DISTANCE_EPSILON
    )


def assert_step_follows_gradient(model, tables, compute_reference_loss):
    """Check that a step returns the reference loss and updates every table by its numerical gradient."""
    weights = {name: table.values.astype(np.float64) for name, table in tables.items()}
    model.rng = np.random.default_rng(1)
    assert model.train_batch(BATCH) == pytest.approx(compute_reference_loss(weights), rel=1e-4)
    for name, values in weights.items():
        gradient = np.zeros_like(values)
        for index in np.ndindex(values.shape):
            perturbed = values.copy()
            perturbed[index] += 1e-7
            gradient[index] = (
                compute_reference_loss(weights | {name: perturbed}) - compute_reference_loss(weights)
            ) / 1e-7
        expected = values - model.settings.learning_rate * gradient
        if name == "normals":
            expected /= np.linalg.norm(expected, axis=1, keepdims=True)
        assert np.abs(gradient).max() > 0.01
        np.testing.assert_allclose(tables[name].values, expected, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("method", METHODS)
def test_margin_step_matches_numerical_gradient(method):
    model, tables = build_randomized_model(method, preset="paper", margin=0.2)
    corrupted = model.sampler.corrupt_triples(BATCH, np.random.default_rng(1))

    def compute_reference_loss(weights):
        positive_distances, negative_distances = (
            np.array(
                [compute_reference_distance(method, weights, head, 0, tail, 1) for head, tail in endpoints.T]
            )
            for endpoints in (BATCH.endpoints, corrupted)
        )
        return np.maximum(0, 0.2 + positive_distances - negative_distances).sum()

    assert_step_follows_gradient(model, tables, compute_reference_loss)


@pytest.mark.parametrize("method", METHODS)
def test_softmax_step_matches_numerical_gradient(method):
    model, tables = build_randomized_model(
        method, optimizer="sgd", learning_rate=0.003, negatives=4, typed=0.5
    )
    negatives, expected_counts = model.sampler.sample_negatives(BATCH, 4, 0.5, np.random.default_rng(1))

    def compute_reference_loss(weights):
        def compute_exp_logit(triple, side):
            return np.exp(-compute_reference_distance(method, weights, *triple, side) / model.temperature)

        loss = 0.0
        for (head, tail), side in product(BATCH.endpoints.T, (0, 1)):
            negative_triples = [
                (head, 0, negative) if side else (negative, 0, tail) for negative in negatives[side]
            ]
            negative_sum = sum(
                compute_exp_logit(triple, side) / count
                for triple, count in zip(negative_triples, expected_counts[side], strict=True)
                if triple not in TRIPLES
            )
            loss += np.log1p(negative_sum / compute_exp_logit((head, 0, tail), side))
        return loss

    assert_step_follows_gradient(model, tables, compute_reference_loss)


@pytest.mark.parametrize("preset", ["paper", "default"])
@pytest.mark.parametrize("method", METHODS)
def test_scorer_distances_match_training_distances(method, preset):
    model, tables = build_randomized_model(method, preset=preset)
    weights = {name: table.values for name, table in tables.items()}
    entities, *relation_weights = model.get_weights()
    actual = TranslationParameters(method, *relation_weights).compute_distances(
        entities, (entities**2).sum(axis=1), 1, create_indices([2, 5]), create_indices([0, 1])
    )
    expected = [
        [compute_reference_distance(method, weights, head, 1, 2, 0) for head in range(ENTITY_COUNT)],
        [compute_reference_distance(method, weights, 5, 1, tail, 1) for tail in range(ENTITY_COUNT)],
    ]
    np.testing.assert_allclose(actual + DISTANCE_EPSILON, np.square(expected), atol=1e-5)


def test_epoch_contains_each_triple_once():
    batches = TripleSampler(build_knowledge_graph(TRIPLES, ENTITY_COUNT)).iterate_batches(
        2, np.random.default_rng(0)
    )
    seen = [(head, batch.relation[0], tail) for batch in batches for head, tail in batch.endpoints.T]
    assert sorted(seen) == sorted(TRIPLES)


def test_corruption_replaces_either_head_or_tail():
    batch = TripleBatch(create_indices([0]), np.tile(BATCH.endpoints, 100))
    changed = (
        TripleSampler(build_knowledge_graph(TRIPLES, ENTITY_COUNT)).corrupt_triples(
            batch, np.random.default_rng(0)
        )
        != batch.endpoints
    )
    assert (changed.sum(axis=0) == 1).all()
    assert changed[0].mean() == pytest.approx(0.5, abs=0.1)


def test_importance_weighted_negatives_are_unbiased():
    sampler = TripleSampler(build_knowledge_graph(TRIPLES, ENTITY_COUNT))
    rng = np.random.default_rng(0)
    totals = np.zeros((2, ENTITY_COUNT))
    for _ in range(2000):
        negatives, expected_counts = sampler.sample_negatives(BATCH, 8, 0.5, rng)
        np.add.at(totals, ([[0], [1]], negatives), 1 / expected_counts)
    np.testing.assert_allclose(totals / 2000, 1, atol=0.1)


def test_false_negatives_are_found_for_hubs_and_leaves():
    rng = np.random.default_rng(0)
    known = {(head, 0, 0) for head in range(0, 300, 2)} | {
        (head, 0, tail) for head, tail in rng.integers(30, size=(200, 2))
    }
    sampler = TripleSampler(build_knowledge_graph(sorted(known), 300))
    for batch in sampler.iterate_batches(40, rng):
        negatives = create_indices(rng.integers(12, size=(2, 6)))
        negatives[:, 0] = 299
        expected = [
            [[(negative, 0, tail) in known for negative in negatives[0]] for tail in batch.endpoints[1]],
            [[(head, 0, negative) in known for negative in negatives[1]] for head in batch.endpoints[0]],
        ]
        np.testing.assert_array_equal(sampler.find_false_negatives(batch, negatives), expected)
