"""The blend on citations."""

from dataclasses import replace

import numpy as np
import pytest

from edgewise.data import Citations, Dataset, Document, Vocabulary
from edgewise.models.blend.ranker import Ranker
from edgewise.scoring.scorer import ItemContent, UserQuery
from edgewise_workers.trainers.blend.assembly import assemble_scorer
from support.blend_data import create_indices, reload_weights, train_blend

TOPIC_COUNT = 10
PAPER_COUNT = 300
SECONDS_PER_YEAR = 365.25 * 86_400


@pytest.fixture(scope="module")
def dataset():
    """Paper n has topic n % TOPIC_COUNT and cites earlier papers on it. A topic's first paper is a placeholder."""
    rng = np.random.default_rng(0)
    citing_papers = [*range(TOPIC_COUNT, PAPER_COUNT)] * 4
    pairs = {
        (paper, int(rng.integers(paper // TOPIC_COUNT)) * TOPIC_COUNT + paper % TOPIC_COUNT)
        for paper in citing_papers
    }
    papers = np.arange(PAPER_COUNT)
    return Dataset(
        Vocabulary([f"p{paper:03}" for paper in papers]),
        papers >= TOPIC_COUNT,
        citations=Citations(*np.array(sorted(pairs), np.int32).T),
        documents=[Document(f"field{paper % TOPIC_COUNT} term{rng.integers(30)}") for paper in papers],
        publication_times=np.where(papers % 7, papers // TOPIC_COUNT * SECONDS_PER_YEAR, np.nan),
    )


@pytest.fixture(scope="module")
def training_result(dataset):
    return train_blend(dataset)


def get_top_topics(scores):
    return set(np.argsort(-scores)[:5] % TOPIC_COUNT)


def test_results_for_papers_drafts_and_users_have_query_topic(training_result):
    scorer = reload_weights(training_result.final_fit.scorer)
    assert training_result.task_type == "citations"
    assert training_result.metrics["ndcg"] > 3 * training_result.baseline_metrics["ndcg"]
    assert get_top_topics(scorer.score_similar_items(create_indices(153))[0]) == {3}
    drafts = [ItemContent(Document("field4")), ItemContent(Document(), create_indices(55, 65))]
    assert [get_top_topics(scores) for scores in scorer.score_similar_to_content(drafts)] == [{4}, {5}]
    assert get_top_topics(scorer.score([UserQuery(create_indices(106, 206))])[0]) == {6}


def test_new_paper_without_text_is_ranked_by_its_references(training_result):
    scorer = training_result.final_fit.scorer
    vector = scorer.encode([ItemContent(Document(), create_indices(7, 27, 47, PAPER_COUNT + 5))])
    updated = replace(scorer, item_vectors=np.vstack([scorer.item_vectors, vector]))
    assert get_top_topics(updated.score_similar_items(create_indices(PAPER_COUNT))[0, :PAPER_COUNT]) == {7}
    assert PAPER_COUNT in updated.retrieve_top_items(UserQuery(create_indices(27, 47)))[0]


def test_dislike_lowers_linked_papers_without_text(dataset):
    scorer = assemble_scorer(replace(dataset, documents=[Document()] * PAPER_COUNT), "citations", {}, 0)
    scorer = replace(scorer, ranker=Ranker.from_coefficients({"retrieval_score": 1}))
    history = create_indices(101, 102)
    queries = [UserQuery(history), UserQuery(history, disliked=create_indices(51))]
    before, after = scorer.score(queries, np.arange(PAPER_COUNT))
    penalties = before - after
    assert get_top_topics(penalties) == {1}
    assert penalties[2::TOPIC_COUNT].max() == 0
