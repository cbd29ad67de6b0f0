"""The blend on interactions, and the behavior that the blends of all tasks share."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from edgewise.data import (
    Citations,
    Dataset,
    Document,
    Interactions,
    ItemUpdate,
    Vocabulary,
    create_empty_indices,
    normalize_rows,
)
from edgewise.errors import Unsuited
from edgewise.models.artifact import ModelArtifact
from edgewise.models.serialization import serialize_weights
from edgewise.scoring.scorer import ItemContent, UserQuery
from edgewise.scoring.vector_scorer import VectorScorer
from edgewise_workers.trainers import MODELS
from edgewise_workers.trainers.blend import MODEL, BlendSettings
from edgewise_workers.training.protocol import FitResult, ModelSettings, TrainingContext
from edgewise_workers.training.splits import SPLITTERS
from support.blend_data import (
    GROUP_COUNT,
    ITEM_COUNT,
    create_document,
    create_indices,
    generate_grouped_dataset,
    recommend_items,
    reload_weights,
    train_blend,
)
from support.news_data import build_news_dataset, generate_topical_dataset


def generate_citation_dataset():
    rng = np.random.default_rng(0)
    citing_papers = [*range(GROUP_COUNT, ITEM_COUNT)] * 2
    pairs = {
        (paper, int(rng.integers(paper // GROUP_COUNT)) * GROUP_COUNT + paper % GROUP_COUNT)
        for paper in citing_papers
    }
    citations = Citations(*np.array(sorted(pairs), np.int32).T)
    return replace(generate_grouped_dataset(), interactions=Interactions(), citations=citations)


def fit_formula_blend(dataset):
    return MODEL.fit(dataset, BlendSettings(), TrainingContext()).scorer


def add_items(scorer, *documents):
    """Add items as serving does after training."""
    item_count = len(scorer.item_vectors)
    item_ids = [str(index) for index in range(item_count)]
    artifact = ModelArtifact(item_ids, np.ones(item_count, bool), np.zeros(item_count, np.float32), scorer)
    vectors = scorer.encode([ItemContent(document) for document in documents])
    updates = [ItemUpdate(f"new{index}", True, vector.tolist()) for index, vector in enumerate(vectors)]
    return artifact.with_item_updates(updates).scorer


@pytest.fixture(scope="module")
def training_result():
    return train_blend(generate_grouped_dataset())


@pytest.fixture(scope="module", params=["interactions", "citations", "impressions", "formula"])
def scorer(request, training_result):
    """A deserialized blend of each kind. In all of them, an item's title starts with its group."""
    match request.param:
        case "interactions":
            return reload_weights(training_result.final_fit.scorer)
        case "formula":
            return reload_weights(fit_formula_blend(generate_grouped_dataset()))
        case "citations":
            dataset = generate_citation_dataset()
        case _:
            documents = [create_document(index) for index in range(160)]
            dataset = replace(generate_topical_dataset("words", 200), documents=documents)
    return reload_weights(train_blend(dataset).final_fit.scorer)


def test_blend_is_trained_last_and_beats_popularity(training_result):
    assert list(MODELS)[-1] == "blend"
    assert training_result.metrics["ndcg"] > 2 * training_result.baseline_metrics["ndcg"]
    top_items = recommend_items(training_result.final_fit.scorer, UserQuery(create_indices(1, 9, 17)))
    assert (top_items[1:] % GROUP_COUNT == 1).mean() > 0.8


def test_training_with_same_seed_gives_same_weights(training_result):
    repeated = train_blend(generate_grouped_dataset())
    assert serialize_weights(repeated.final_fit.scorer) == serialize_weights(training_result.final_fit.scorer)


def test_validation_fit_does_not_read_test_holdout():
    split = replace(SPLITTERS["interactions"](generate_grouped_dataset(80), 0), test_holdout=None)
    context = TrainingContext(split.evaluate_validation, split=split)
    assert MODEL.fit(split.train, BlendSettings(), context).settings.validation


@pytest.mark.parametrize(
    "query",
    [
        UserQuery(create_indices(1, 9, 9, 2)),
        UserQuery(create_empty_indices()),
        UserQuery(create_indices(3), disliked=create_indices(4)),
    ],
)
def test_retrieved_items_score_higher_than_all_others(scorer, query):
    scores = scorer.score([query])[0]
    top_indices, top_scores = scorer.retrieve_top_items(query)
    assert scores.dtype == np.float32
    assert np.isfinite(scores).all()
    assert len(set(top_indices)) == len(top_indices)
    np.testing.assert_allclose(scores[top_indices], top_scores, atol=1e-5)
    assert np.delete(scores, top_indices).max(initial=-np.inf) < top_scores.min()


def test_requested_items_can_repeat_and_are_personalized(scorer):
    scores = scorer.score([UserQuery(create_indices(1, 9, 17, 25))], create_indices(2, 33, 43, 33))[0]
    assert scores[1] == pytest.approx(scores[3], abs=1e-5)
    assert scores[1] > max(scores[0], scores[2])
    assert scorer.score([UserQuery(create_indices(1))], create_empty_indices()).shape == (1, 0)


def test_dislike_lowers_similar_items(scorer):
    history = create_indices(1, 9, 2, 10)
    queries = [UserQuery(history), UserQuery(history, disliked=create_indices(41, 49))]
    before, after = scorer.score(queries, create_indices(17, 25, 33, 18, 26, 34))
    penalties = before - after
    assert penalties[:3].min() > max(penalties[3:].max(), 0) + 0.2


def test_event_with_higher_weight_counts_more(scorer):
    queries = [UserQuery(create_indices(1, 2), weights=np.float32(weights)) for weights in ([3, 1], [1, 3])]
    scores = scorer.score(queries, np.r_[9:81:8, 10:82:8].astype(np.int32))
    group_differences = scores[:, :9].mean(axis=1) - scores[:, 9:].mean(axis=1)
    assert group_differences[0] > group_differences[1]


def test_new_items_with_only_text_are_recommended_and_have_similar_items(scorer):
    new_index = len(scorer.item_vectors)
    updated = add_items(scorer, create_document(1), Document("zebra quagga"), Document("quagga zebra okapi"))
    assert new_index in recommend_items(updated, UserQuery(create_indices(1)))
    assert new_index + 2 in recommend_items(updated, UserQuery(create_indices(new_index + 1)))
    assert (recommend_items(updated, UserQuery(create_indices(new_index)), 6) % 4 == 1).mean() > 0.6
    query_items = create_indices(new_index, new_index + 1, 1)
    similarities = updated.score_similar_items(query_items)
    similarities[[0, 1, 2], query_items] = -np.inf
    assert similarities[0].argmax() % GROUP_COUNT == 1
    assert similarities[1].argmax() == new_index + 2
    assert new_index in np.argsort(-similarities[2])[:10]
    assert updated.get_scorable_items(new_index + 3).all()


def test_edited_item_matches_its_new_text(scorer):
    vectors = scorer.item_vectors.copy()
    vectors[[5, 6]] = scorer.encode([ItemContent(Document("zebra quagga"))] * 2)
    updated = replace(scorer, item_vectors=vectors)
    similarities = updated.score_similar_to_content([ItemContent(Document("quagga"))])[0]
    assert {5, 6} <= set(np.argsort(-similarities)[:10])


def test_new_item_without_content_has_no_similar_items(scorer):
    new_index = len(scorer.item_vectors)
    updated = add_items(scorer, Document())
    assert not updated.score_similar_items(create_indices(new_index)).any()
    scores = updated.score([UserQuery(create_indices(new_index))], create_indices(0, new_index))
    assert np.isfinite(scores).all()


def test_similar_items_ignore_popularity():
    scorer = fit_formula_blend(generate_grouped_dataset(has_titles=False))
    similarities = scorer.score_similar_items(create_indices(3))[0]
    assert (np.argsort(-similarities)[:5] % GROUP_COUNT == 3).all()
    assert recommend_items(scorer, UserQuery(create_empty_indices()))[0] == 0
    assert scorer.unsupported_capabilities == {"activity", "encode"}


def test_event_after_training_affects_long_history(training_result):
    history = np.r_[1:200:8, 2].astype(np.int32)
    timestamps = np.r_[np.full(len(history) - 1, np.nan), 5.0]
    top_items = recommend_items(training_result.final_fit.scorer, UserQuery(history, times=timestamps))
    assert (top_items % GROUP_COUNT == 2).sum() >= 2


def test_blend_learns_event_order():
    first_items = np.random.default_rng(0).integers(100, size=150)
    events = [
        (user_index, (first_item + step) % 100, step)
        for user_index, first_item in enumerate(first_items)
        for step in range(8)
    ]
    scorer = train_blend(build_news_dataset([Document()] * 100, events)).final_fit.scorer
    assert set(recommend_items(scorer, UserQuery(create_indices(40, 41, 42, 43, 44)), 2)) == {45, 46}


def test_uninformative_base_model_is_dropped():
    noise = normalize_rows(np.random.default_rng(0).normal(size=(ITEM_COUNT, 16)).astype(np.float32))
    fit_result = train_blend(generate_grouped_dataset(), bigi=VectorScorer(noise)).final_fit
    assert fit_result.settings.kept == ()
    assert "bigi" not in fit_result.scorer.components
    assert fit_result.settings.validation["blend"] > fit_result.settings.validation["bigi"]


def test_blend_falls_back_to_better_base_model():
    dataset = generate_grouped_dataset(80)

    @dataclass(frozen=True, eq=False)
    class OracleScorer(VectorScorer):
        def score(self, queries, candidate_indices=None):
            user_items = dataset.user_items.toarray()
            scores = user_items[[user_items[:, query.history].sum(axis=1).argmax() for query in queries]]
            return scores if candidate_indices is None else scores[:, candidate_indices]

    oracle = OracleScorer(np.ones((ITEM_COUNT, 1), np.float32))
    result = train_blend(dataset, bigi=oracle)
    assert result.final_fit.settings.ranking == "single"
    assert result.final_fit.settings.kept == ("bigi",)
    oracle_ndcg = result.split.evaluate_validation(FitResult(oracle, ModelSettings()))
    assert result.split.evaluate_validation(result.validation_fit) >= oracle_ndcg - 0.02


def test_two_users_and_two_items_use_formula():
    events = [(0, 0, np.nan), (0, 1, np.nan), (1, 0, np.nan)]
    fit_result = train_blend(build_news_dataset([Document()] * 2, events)).final_fit
    assert fit_result.settings.ranking == "formula"
    assert recommend_items(reload_weights(fit_result.scorer), UserQuery(create_indices(0)), 1) == [1]


def test_items_without_events_are_ranked_by_text():
    scorer = train_blend(replace(generate_grouped_dataset(), interactions=Interactions())).final_fit.scorer
    assert recommend_items(scorer, UserQuery(create_indices(1)))[0] == 9
    assert np.isfinite(scorer.score([UserQuery(create_empty_indices())])).all()


def test_placeholders_are_not_candidates():
    has_item_record = np.arange(ITEM_COUNT) % 3 > 0
    scorer = fit_formula_blend(replace(generate_grouped_dataset(), has_item_record=has_item_record))
    top_indices, _ = scorer.retrieve_top_items(UserQuery(create_indices(1)))
    assert has_item_record[top_indices].all()


@pytest.mark.parametrize("item_ids", [[], ["a", "b"]])
def test_dataset_without_events_or_text_is_rejected(item_ids):
    with pytest.raises(Unsuited, match="has none"):
        train_blend(Dataset(Vocabulary(item_ids), np.ones(len(item_ids), bool)))
