"""`kge` on synthetic and degenerate graphs, and filtered link prediction."""

from dataclasses import replace

import numpy as np
import pytest

from edgewise.data import Dataset, Document, KnowledgeGraph, Mention, Vocabulary
from edgewise.errors import Diverged, InvalidInput, Unsuited
from edgewise.evaluation.triples import evaluate_triples
from edgewise.models.kge.translations import TranslationParameters
from edgewise.models.serialization import deserialize_weights, serialize_weights
from edgewise.scoring.scorer import ItemContent
from edgewise_workers.trainers.kge import MODEL, KgeSettings
from edgewise_workers.training.procedure import train_model
from edgewise_workers.training.protocol import TrainingContext
from edgewise_workers.training.splits.triples import split_triples

METHODS = ["transe", "transh", "transr", "transd"]


def build_document(*entities):
    return Document(mentions=[Mention(entity) for entity in entities])


def build_dataset(triples, documents=()):
    triples = sorted(set(triples))
    heads, relations, tails = zip(*triples, strict=True) if triples else ((), (), ())
    mentioned = {mention.entity for document in documents for mention in document.mentions}
    entities, relation_vocabulary = (
        Vocabulary(sorted({*heads, *tails, *mentioned})),
        Vocabulary(sorted(set(relations))),
    )
    knowledge = KnowledgeGraph(
        entities,
        relation_vocabulary,
        entities.get_indices(heads),
        relation_vocabulary.get_indices(relations),
        entities.get_indices(tails),
    )
    items = Vocabulary([f"item{index}" for index in range(len(documents))])
    return Dataset(items, np.ones(len(items), bool), documents=documents, knowledge=knowledge)


def generate_league_triples():
    """Yield triples about the players of 20 teams. Each player's team, city and coach determine one another."""
    for team in range(20):
        for number in range(8):
            player = f"player{team}-{number}"
            yield player, "is a", "human"
            for relation, kind in ("plays for", "team"), ("lives in", "city"), ("trains under", "coach"):
                yield player, relation, f"{kind}{team}"


def fit_scorer(dataset, **settings):
    return MODEL.fit(
        dataset, KgeSettings(**{"dimension": 16, "epochs": 30} | settings), TrainingContext()
    ).scorer


def get_triple_set(knowledge):
    return set(zip(knowledge.heads, knowledge.relation_indices, knowledge.tails, strict=True))


@pytest.fixture(scope="module")
def scorer():
    documents = [
        build_document("player0-0"),
        build_document("player0-1", "human"),
        build_document("player1-0", "human"),
        build_document("nobody"),
    ]
    return fit_scorer(build_dataset(generate_league_triples(), [*documents, Document("No entities")]))


@pytest.mark.parametrize("settings", [{}, {"preset": "paper", "epochs": 150}], ids=["default", "paper"])
@pytest.mark.parametrize("method", METHODS)
def test_method_predicts_held_out_triples(method, settings):
    held_out = [(f"player{team}-0", "plays for", f"team{team}") for team in range(20)]
    dataset = build_dataset(set(generate_league_triples()) - set(held_out))
    metrics, baseline_metrics = evaluate_triples(
        fit_scorer(dataset, method=method, **settings), dataset.knowledge, held_out
    )
    assert metrics["hits10"] > 0.9
    assert metrics["mrr"] > (0.3 if settings else 0.8)
    assert baseline_metrics["mrr"] < 0.1


def test_refit_uses_validated_epoch_count():
    dataset = build_dataset(generate_league_triples())
    result = train_model(MODEL, dataset, KgeSettings(dimension=16))
    assert result.metrics["mrr"] > result.baseline_metrics["mrr"] + 0.3
    assert serialize_weights(result.final_fit.scorer) == serialize_weights(
        fit_scorer(dataset, epochs=result.final_fit.settings.epochs)
    )


def test_fit_returns_best_checkpoint():
    dataset = build_dataset(generate_league_triples())
    validation_metrics = iter([0.1, 0.3, 0.2, 0.2])
    fit_result = MODEL.fit(
        dataset,
        KgeSettings(dimension=16),
        TrainingContext(validate=lambda fit_result: next(validation_metrics)),
    )
    assert fit_result.settings.epochs == 20
    assert serialize_weights(fit_result.scorer) == serialize_weights(fit_scorer(dataset, epochs=20))


def test_seed_changes_weights():
    dataset = build_dataset(generate_league_triples())
    assert serialize_weights(fit_scorer(dataset, epochs=1)) != serialize_weights(
        fit_scorer(dataset, epochs=1, seed=1)
    )


def test_related_entities_exclude_hub(scorer):
    related = deserialize_weights(serialize_weights(scorer)).find_related_entities("player3-0", 7)
    assert {entity_id for entity_id, _ in related} == {f"player3-{number}" for number in range(1, 8)}
    assert related == sorted(related, key=lambda pair: -pair[1])


def test_mentioned_entity_outranks_unmentioned_ones(scorer):
    assert scorer.find_related_entities("player1-5", 1)[0][0] == "player1-0"


def test_entity_without_triples_has_no_vector_or_related_entities(scorer):
    entity_index = scorer.entities.index_by_id["nobody"]
    assert not scorer.entity_vectors[entity_index].any() and not scorer.context_vectors[entity_index].any()
    assert scorer.find_related_entities("nobody", 5) == scorer.find_related_entities("unknown", 5) == []
    assert {entity_id for entity_id, _ in scorer.find_related_entities("human", 1000)} == set(
        scorer.entity_ids
    ) - {
        "human",
        "nobody",
    }


def test_context_vector_is_mean_of_neighbors(scorer):
    neighbor_vectors = scorer.entity_vectors[
        scorer.entities.get_indices(["human", "team0", "city0", "coach0"])
    ]
    context = scorer.context_vectors[scorer.entities.index_by_id["player0-0"]]
    np.testing.assert_allclose(context, neighbor_vectors.mean(axis=0), atol=1e-6)


def test_item_vectors_derive_from_mentions(scorer):
    vectors = scorer.item_vectors
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.1
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [1, 1, 1, 0, 0], atol=1e-6)
    content = ItemContent(build_document("human", "player0-1", "unknown", "human"))
    np.testing.assert_allclose(scorer.encode([content])[0], vectors[1], atol=1e-6)


@pytest.mark.parametrize(
    ("documents", "expected_ids"),
    [([build_document("b")], "abc"), ([build_document("z")], "abcde"), ([Document("None")], "abcde")],
)
def test_mentioned_scope_selects_neighborhood_or_falls_back_to_all(documents, expected_ids):
    chain = [("a", "r", "b"), ("b", "r", "c"), ("c", "s", "d"), ("d", "s", "e")]
    scorer = fit_scorer(build_dataset(chain, documents), scope="mentioned", epochs=1)
    for vectors in scorer.entity_vectors, scorer.context_vectors:
        assert "".join(np.array(scorer.entity_ids)[vectors.any(axis=1)]) == expected_ids


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "triples",
    [[("a", "r", "a")], [("a", "r", "b")], [(head, "r", tail) for head in "ab" for tail in "ab"]],
    ids=["loop", "one", "complete"],
)
def test_degenerate_graphs_give_every_entity_a_vector(triples, method, preset):
    result = train_model(MODEL, build_dataset(triples), KgeSettings(method=method, preset=preset, epochs=3))
    assert result.metrics == {}
    assert deserialize_weights(serialize_weights(result.final_fit.scorer)).is_trained.all()


def test_dataset_without_triples_raises_unsuited():
    with pytest.raises(Unsuited, match="triples"):
        fit_scorer(build_dataset([], [build_document("a")]))


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("method", METHODS)
def test_excessive_learning_rate_raises_diverged(method, preset):
    with pytest.raises(Diverged):
        fit_scorer(build_dataset(generate_league_triples()), method=method, preset=preset, learning_rate=1e30)


def test_split_is_disjoint_and_covers_every_entity_and_relation():
    dataset = build_dataset(
        [
            *generate_league_triples(),
            *((f"fan{index}", f"likes{index % 50}", "team0") for index in range(200)),
        ]
    )
    split = split_triples(dataset, seed=0)
    train = split.train.knowledge
    holdouts = []
    for queries in split.validation_queries, split.test_queries:
        tails = queries.sides == 1
        columns = queries.anchors[tails], queries.relation_indices[tails], queries.targets[tails]
        holdouts.append(set(zip(*columns, strict=True)))
    assert get_triple_set(train) | holdouts[0] | holdouts[1] == get_triple_set(dataset.knowledge)
    assert len(train) + len(holdouts[0]) + len(holdouts[1]) == len(dataset.knowledge)
    assert len({*train.heads, *train.tails}) == len(train.entities)
    assert len(set(train.relation_indices)) == len(train.relations)


def test_star_graph_cannot_be_split():
    assert (
        split_triples(build_dataset((f"leaf{index}", "on", "tree") for index in range(1000)), seed=0) is None
    )


KNOWN_TRIPLES = [("a", "r", "b"), ("c", "r", "d"), ("e", "r", "d")]


def build_1d_scorer(**coordinates):
    """Return a one-dimensional TransE scorer whose only relation vector is 1."""
    relation_vectors = np.array([[[-1], [1]]], np.float32)
    projection_dots = np.zeros(5, np.float32)
    return replace(
        fit_scorer(build_dataset(KNOWN_TRIPLES), epochs=1),
        entity_vectors=np.array([[coordinates[entity_id]] for entity_id in "abcde"], np.float32),
        translations=TranslationParameters(
            "transe", relation_vectors, np.zeros((1, 0), np.float32), projection_dots
        ),
    )


def test_filtered_ranks_match_hand_computed_values():
    scorer = build_1d_scorer(a=1, b=2, c=3.5, d=4, e=7)
    known = build_dataset(KNOWN_TRIPLES).knowledge
    metrics, baseline_metrics = evaluate_triples(scorer, known, [("a", "r", "c")])
    # Tails near 2: b is filtered, then a, then c. Heads near 2.5: b, c, then a ties with d.
    assert metrics == pytest.approx({"mrr": (1 / 2 + 1 / 4) / 2, "hits1": 0, "hits3": 0.5, "hits10": 1})
    # As a tail, c ranks after d and ties with a and e. As a head, a ties with c and e.
    assert baseline_metrics["mrr"] == pytest.approx((1 / 4 + 1 / 3) / 2)


def test_ties_rank_pessimistically():
    scorer = build_1d_scorer(**dict.fromkeys("abcde", 1))
    metrics, _ = evaluate_triples(scorer, build_dataset(KNOWN_TRIPLES).knowledge, [("b", "r", "a")])
    assert metrics["mrr"] == pytest.approx(1 / 5)


def test_known_triples_are_skipped_and_unknown_ids_are_misses():
    scorer = build_1d_scorer(a=1, b=2, c=3.5, d=4, e=7)
    known = build_dataset(KNOWN_TRIPLES).knowledge
    test_triples = [("a", "r", "c"), ("a", "r", "c"), *KNOWN_TRIPLES, ("a", "r", "z"), ("a", "unknown", "b")]
    assert evaluate_triples(scorer, known, test_triples)[0]["hits10"] == pytest.approx(1 / 3)
    for invalid_triples in [], KNOWN_TRIPLES, [("y", "r", "z")]:
        with pytest.raises(InvalidInput):
            evaluate_triples(scorer, known, invalid_triples)


def test_entities_and_relations_added_after_training_are_misses():
    scorer = build_1d_scorer(a=1, b=2, c=3.5, d=4, e=7)
    extended = build_dataset([*KNOWN_TRIPLES, ("A", "q", "B")]).knowledge
    metrics, _ = evaluate_triples(scorer, extended, [("a", "r", "c"), ("A", "r", "b"), ("a", "q", "b")])
    assert metrics["mrr"] == pytest.approx((1 / 2 + 1 / 4) / 6)
