"""VOPRec end to end, on datasets with planted topics and on edge cases."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from edgewise.data import Citations, Dataset, Document, Vocabulary
from edgewise.errors import Unsuited
from edgewise.models import serialization
from edgewise.scoring.scorer import ItemContent
from edgewise.text.tfidf import TfidfIndex, tokenize_text
from edgewise_workers.trainers.voprec import MODEL, VoprecSettings
from edgewise_workers.trainers.voprec.progress import ProgressRange
from edgewise_workers.trainers.voprec.struc2vec import find_structural_neighbors
from edgewise_workers.trainers.voprec.text_neighbors import select_text_encoder
from edgewise_workers.training.procedure import train_model
from edgewise_workers.training.protocol import TrainingContext

TOPIC_COUNT = 6
PAPER_COUNT = 180
PAPER_TOPICS = np.arange(PAPER_COUNT) % TOPIC_COUNT
PRESETS = [VoprecSettings(), VoprecSettings(preset="paper", dimension=32, walks=5, text_neighbours=5)]
# Structural neighbors ignore topics by design.
WITHOUT_STRUCTURE = {"structure_weight": 0}
parametrize_presets = pytest.mark.parametrize("settings", PRESETS, ids=lambda settings: settings.preset)


def build_dataset(documents, pairs=(), unresolved_count=0):
    item_count = len(documents) + unresolved_count
    sources, targets = np.array(sorted(set(pairs)), np.int32).reshape(-1, 2).T
    return Dataset(
        Vocabulary([f"{index:05}" for index in range(item_count)]),
        np.arange(item_count) < len(documents),
        citations=Citations(sources, targets),
        documents=[*documents, *[Document()] * unresolved_count],
    )


def generate_document(topic, rng):
    return Document(text=" ".join(f"t{topic}w{word}" for word in rng.integers(25, size=30)))


def generate_dataset(text_topics=PAPER_TOPICS):
    rng = np.random.default_rng(0)
    pairs = [
        (paper, cited)
        for paper in range(PAPER_COUNT)
        for cited in rng.choice(np.flatnonzero(PAPER_TOPICS[paper] == PAPER_TOPICS), 4)
        if cited != paper
    ]
    return build_dataset([generate_document(topic, rng) for topic in text_topics], pairs)


def fit_scorer(dataset, settings=PRESETS[0]):
    return MODEL.fit(dataset, settings, TrainingContext()).scorer


def compute_topic_precision(vectors):
    cosines = vectors[:PAPER_COUNT] @ vectors[:PAPER_COUNT].T
    np.fill_diagonal(cosines, -1)
    return (PAPER_TOPICS[np.argsort(-cosines)[:, :5]] == PAPER_TOPICS[:, None]).mean()


@pytest.fixture(scope="module")
def scorer():
    return fit_scorer(generate_dataset())


@parametrize_presets
@pytest.mark.parametrize("removed_fields", [{}, {"citations": Citations()}, {"documents": ()}], ids=str)
def test_embeddings_recover_topics_from_text_citations_or_both(settings, removed_fields):
    vectors = fit_scorer(
        replace(generate_dataset(), **removed_fields), settings.model_copy(update=WITHOUT_STRUCTURE)
    ).item_vectors
    assert vectors.shape == (PAPER_COUNT, settings.dimension)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-5)
    assert compute_topic_precision(vectors) > 0.85


@pytest.mark.parametrize("settings", [VoprecSettings(dimension=32, structure_weight=0.1), PRESETS[1]])
def test_seed_determines_item_vectors(settings):
    scorer, same_seed_scorer, other_seed_scorer = (
        fit_scorer(generate_dataset(), settings.model_copy(update={"seed": seed})) for seed in (1, 1, 2)
    )
    assert np.array_equal(scorer.item_vectors, same_seed_scorer.item_vectors)
    assert not np.array_equal(scorer.item_vectors, other_seed_scorer.item_vectors)


@parametrize_presets
def test_structural_neighbors_have_the_same_role(settings):
    stars = [(hub + leaf, hub) for hub in range(0, 360, 9) for leaf in range(1, 9)]
    adjacency = build_dataset([Document()] * 360, stars).citation_adjacency
    sources, targets = find_structural_neighbors(
        adjacency, np.arange(360, dtype=np.int32), settings, ProgressRange()
    ).nonzero()
    assert ((sources % 9 == 0) == (targets % 9 == 0)).mean() > 0.98


def test_tuning_downweights_misleading_text_with_monotonic_progress():
    reports = []
    dataset = generate_dataset(text_topics=np.arange(PAPER_COUNT) // 30)
    result = train_model(
        MODEL, dataset, VoprecSettings(), lambda stage, fraction, **_: reports.append((stage, fraction))
    )
    assert result.final_fit.settings.text_weight < 0.15
    assert None not in result.final_fit.settings.model_dump().values()
    assert result.metrics["ndcg"] > 3 * result.baseline_metrics["ndcg"]
    fit_fractions = np.array([fraction for stage, fraction in reports if stage == "fit"])
    assert np.diff(np.r_[0, fit_fractions, 1]).min() > -1e-9


def test_tuning_maximizes_the_metric_and_keeps_explicit_settings():
    context = TrainingContext(
        validate=lambda fit_result: 1 + fit_result.settings.structure_weight + fit_result.settings.text_weight
    )
    tuned_settings = MODEL.fit(
        generate_dataset(), VoprecSettings(text_weight=0.3, text_encoder="tfidf"), context
    ).settings
    assert (tuned_settings.text_weight, tuned_settings.structure_weight, tuned_settings.prominence) == (
        0.3,
        0.5,
        0.5,
    )


def test_encoder_selection_prefers_cited_neighbors():
    dataset = generate_dataset()
    settings = PRESETS[1]
    misleading_documents = generate_dataset(text_topics=np.arange(PAPER_COUNT) // 30).documents

    def select_encoder(doc2vec_documents, tfidf_documents):
        tfidf = TfidfIndex.from_documents(tfidf_documents, "en").postings.T.tocsr()
        return select_text_encoder(
            doc2vec_documents, tfidf, "en", dataset.citation_adjacency, settings, ProgressRange()
        )

    assert select_encoder(dataset.documents, misleading_documents) == "doc2vec"
    assert select_encoder(misleading_documents, dataset.documents) == "tfidf"


def test_prominence_favors_highly_cited_papers():
    dataset = generate_dataset()

    def compute_mean_neighbor_degree(prominence):
        vectors = fit_scorer(dataset, VoprecSettings(prominence=prominence)).item_vectors
        return np.diff(dataset.citation_adjacency.indptr)[np.argsort(-vectors @ vectors.T)[:, 1:6]].mean()

    assert compute_mean_neighbor_degree(0.7) > compute_mean_neighbor_degree(0)


@parametrize_presets
def test_unresolved_references_connect_papers_but_have_zero_vectors(settings):
    rng = np.random.default_rng(0)
    shared_citations = [
        (paper, PAPER_COUNT + 10 * PAPER_TOPICS[paper] + offset)
        for paper in range(PAPER_COUNT)
        for offset in rng.integers(10, size=5)
    ]
    single_citations = [(index // 30, PAPER_COUNT + 60 + index) for index in range(30 * PAPER_COUNT)]
    scorer = fit_scorer(
        build_dataset(
            [Document()] * PAPER_COUNT, shared_citations + single_citations, 60 + len(single_citations)
        ),
        settings.model_copy(update=WITHOUT_STRUCTURE),
    )
    assert compute_topic_precision(scorer.item_vectors) > 0.85
    assert not scorer.item_vectors[PAPER_COUNT:].any()
    content = ItemContent(Document(), np.array([PAPER_COUNT + 20], np.int32))
    assert PAPER_TOPICS[scorer.compute_cosines(scorer.encode([content])).argmax()] == 2


def test_encode_infers_topic_from_text_or_references(scorer):
    contents = [
        ItemContent(generate_document(3, np.random.default_rng(1))),
        ItemContent(Document(), np.array([4, 10], np.int32)),
    ]
    for vectors in (scorer.encode(contents), scorer.encode_queries(contents)):
        np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-5)
        assert PAPER_TOPICS[np.argsort(-scorer.compute_cosines(vectors))[:, :10]].tolist() == [
            [3] * 10,
            [4] * 10,
        ]


def test_encode_returns_zero_for_unknown_content(scorer):
    assert not scorer.encode(
        [ItemContent(Document()), ItemContent(Document("entirely unheard-of words"))]
    ).any()
    assert scorer.encode([]).shape == (0, 384)


def test_encode_accepts_links_to_papers_added_after_training(scorer):
    new_vectors = scorer.encode(
        [ItemContent(generate_document(5, np.random.default_rng(1))), ItemContent(Document())]
    )
    extended_scorer = replace(scorer, item_vectors=np.vstack([scorer.item_vectors, new_vectors]))
    content = ItemContent(Document(), np.array([PAPER_COUNT, PAPER_COUNT + 1], np.int32))
    np.testing.assert_allclose(extended_scorer.encode([content])[0], new_vectors[0], atol=1e-6)


def test_serialization_preserves_encoding(scorer):
    contents = [ItemContent(generate_document(1, np.random.default_rng(1)), np.array([7], np.int32))]
    assert np.array_equal(
        serialization.deserialize_weights(serialization.serialize_weights(scorer)).encode(contents),
        scorer.encode(contents),
    )


EDGE_CASE_DOCUMENTS = [
    Document(r"The Schr\"{o}dinger $\mathcal{H}_\alpha$ operator"),
    Document(text="Schrödinger operators"),
    Document("图神经网络的推荐系统"),
    Document("基于神经网络的论文推荐"),
    Document("논문 추천 시스템"),
    Document("논문을 추천하는 방법"),
    Document("Editorial"),
    Document("Editorial"),
    Document("Zymurgy"),
    Document("?!", "the of 1999"),
    Document(),
]


def test_edge_case_documents_match_their_counterparts():
    scorer = fit_scorer(build_dataset(EDGE_CASE_DOCUMENTS))
    cosines = scorer.compute_cosines(scorer.item_vectors) - np.eye(len(EDGE_CASE_DOCUMENTS))
    assert cosines.argmax(axis=1)[:8].tolist() == [1, 0, 3, 2, 5, 4, 7, 6]
    assert scorer.compute_cosines(scorer.encode([ItemContent(Document("zymurgy"))])).argmax() == 8
    assert not scorer.item_vectors[9:].any()


@pytest.mark.parametrize(
    "settings",
    [*PRESETS, VoprecSettings(dimension=4, structure_weight=1), VoprecSettings(citation_weight=0)],
)
@pytest.mark.parametrize(
    "dataset",
    [
        build_dataset([Document("alone")]),
        build_dataset([Document("echo echo")] * 2),
        build_dataset([Document()] * 2, [(0, 1)]),
        build_dataset([Document()], [(0, 1)], unresolved_count=1),
        build_dataset([], [(0, 1)], unresolved_count=2),
        build_dataset([Document("same words")] * 50, [(paper, 0) for paper in range(1, 50)]),
        build_dataset(EDGE_CASE_DOCUMENTS, [(0, 1), (1, 0), (10, 2)]),
    ],
)
def test_degenerate_datasets_give_unit_or_zero_vectors(dataset, settings):
    scorer = (
        train_model(MODEL, dataset, settings).final_fit.scorer
        if len(dataset.citations)
        else fit_scorer(dataset, settings)
    )
    contents = [ItemContent(Document("same echo"), np.array([0], np.int32))]
    norms = np.linalg.norm(np.vstack([scorer.item_vectors, scorer.encode(contents)]), axis=1)
    assert (np.isclose(norms, 1, atol=1e-5) | (norms == 0)).all()


def test_dataset_without_text_or_citations_is_rejected():
    with pytest.raises(Unsuited, match="neither"):
        fit_scorer(build_dataset([Document()] * 3))


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        (r"The \emph{K\"ahler} metrics of $\Omega_{ij}$, 1998", "en", ["kahler", "metric", "omega", "ij"]),
        ("Die Empfehlungen und die Empfehlung", "de", ["empfehl", "empfehl"]),
        ("GPU推荐系统", "zh", ["gpu", "推荐", "荐系", "系统"]),
        ("हिन्दी भाषा", "hi", ["हिन्दी", "भाषा"]),
    ],
)
def test_tokenize_text_splits_and_normalizes_words(text, language, expected):
    assert tokenize_text(text, language) == expected


def test_tfidf_query_with_an_indexed_document_matches_its_postings():
    documents = [Document("graph walks", "random walks", ["Ada Byron"]), Document("graph cuts"), Document()]
    index = TfidfIndex.from_documents(documents, "en")
    columns = index.postings.toarray()
    document = replace(documents[0], authors=["Byron, Ada"])
    np.testing.assert_allclose(index.compute_similarities(document), columns[:, 0] @ columns, rtol=1e-6)


def test_blank_documents_do_not_change_term_weights():
    documents = [Document("graph walks"), Document("graph cuts")]
    index = TfidfIndex.from_documents(documents, "en")
    padded_index = TfidfIndex.from_documents(documents + [Document()] * 60, "en")
    assert np.array_equal(
        padded_index.compute_similarities(documents[0])[:2], index.compute_similarities(documents[0])
    )


def test_spec_and_scorer_do_not_import_training_libraries():
    script = (
        "import sys, edgewise_workers.trainers.voprec, edgewise.models.voprec.scorer; print(*sys.modules)"
    )
    module_names = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"faiss", "gensim", "numba"} & set(module_names.split())
