"""Key2Vec end to end: training, keyphrase extraction and encoding."""

import subprocess
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pytest
from pydantic import ValidationError

from edgewise.data import Dataset, Document, Vocabulary
from edgewise.errors import Unsuited
from edgewise.models import serialization
from edgewise.models.key2vec.scorer import Key2VecScorer
from edgewise.scoring.scorer import ItemContent
from edgewise_workers.trainers.key2vec import MODEL, Key2VecSettings, fasttext
from edgewise_workers.training.procedure import train_model

TOPICS = [
    ["black hole", "event horizon", "neutron star", "dark matter", "galaxy cluster", "cosmic ray"],
    ["gene expression", "stem cell", "protein structure", "immune response", "cell membrane", "amino acid"],
    ["query language", "hash table", "database index", "file system", "garbage collector", "type checker"],
]
EDGE_CASE_DOCUMENTS = [
    Document(text="A black hole has an event horizon."),
    Document("Stem cells"),
    Document(r"$\mathcal{N}=4$ gauge theory", r"We bound $\sum_i x_i^2$ by the \textbf{energy} \\ $"),
    Document("Über die Theorie der Strahlung", "Die Energie ist eine Funktion der Frequenz."),
    Document("图神经网络", "推荐系统。知识图谱。"),
    Document("cell " * 50, "&#" + "9" * 5000 + ";\ud800\x00"),
]
EMPTY_DOCUMENTS = [Document(), Document(" ", "\n"), Document("The", "of 42, and ... it!")]


def generate_papers() -> list[Document]:
    rng = np.random.default_rng(0)
    documents = []
    for index in range(90):
        main_phrase = TOPICS[index % 3][index // 3 % 6]
        first, second, third = rng.permutation(
            [phrase for phrase in TOPICS[index % 3] if phrase != main_phrase]
        )[:3]
        text = f"In this paper we study the {main_phrase} with a {first}. "
        text += f"The results for the {second} and the {third} are good."
        documents.append(Document(f"On the {main_phrase}", text))
    return documents


def build_dataset(documents: Sequence[Document], language: str = "en") -> Dataset:
    items = Vocabulary([f"{index:04}" for index in range(len(documents))])
    return Dataset(items, np.ones(len(items), bool), documents=documents, language=language)


def fit_scorer(documents: Sequence[Document], **settings: Any) -> Key2VecScorer:
    scorer = train_model(MODEL, build_dataset(documents), Key2VecSettings(**settings)).final_fit.scorer
    assert isinstance(scorer, Key2VecScorer)
    return scorer


@pytest.fixture(scope="module", params=["default", "paper"])
def scorer(request: pytest.FixtureRequest) -> Key2VecScorer:
    return fit_scorer(generate_papers() + EDGE_CASE_DOCUMENTS + EMPTY_DOCUMENTS, preset=request.param)


def test_planted_phrase_ranks_first_and_generic_words_are_omitted() -> None:
    documents = generate_papers()
    for document, phrases in zip(
        documents, fit_scorer(documents).extract_keyphrases(documents, 4), strict=True
    ):
        assert phrases[0].text == document.title.removeprefix("On the ")
        assert not {"paper", "result"} & {phrase.id for phrase in phrases}


def test_fasttext_clusters_phrases_by_topic() -> None:
    rng = np.random.default_rng(0)
    documents = [Document(text=", ".join(rng.choice(TOPICS[index % 3], 200))) for index in range(30)]
    vectors = fit_scorer(documents, preset="paper", dimension=16).embed_phrases(
        [phrase for topic in TOPICS for phrase in topic]
    )
    distances = np.linalg.norm(vectors[:, None] - vectors, axis=-1)
    assert (distances.argsort(axis=1)[:, :6] // 6 == np.arange(18)[:, None] // 6).all()


def test_nearest_paper_has_the_same_topic() -> None:
    vectors = fit_scorer(generate_papers()).item_vectors
    nearest = (vectors @ vectors.T - 2 * np.eye(90)).argmax(axis=1)
    assert (nearest % 3 == np.arange(90) % 3).all()


def test_subphrase_of_a_keyphrase_is_omitted() -> None:
    document = Document("Quantum error correction", "We study quantum error correction.")
    assert [phrase.id for phrase in fit_scorer(generate_papers()).extract_keyphrases([document], 10)[0]] == [
        "quantum error correction"
    ]


def test_frequent_standalone_subphrase_is_kept() -> None:
    (phrases,) = fit_scorer(generate_papers()).extract_keyphrases([Document("Supermassive black holes")], 10)
    assert {phrase.id for phrase in phrases} == {"supermassive black hole", "black hole"}


def test_edge_case_documents_get_sorted_distinct_phrases(scorer: Key2VecScorer) -> None:
    for phrases in scorer.extract_keyphrases(EDGE_CASE_DOCUMENTS, 5):
        scores = [phrase.score for phrase in phrases]
        assert 0 < len(phrases) == len({phrase.id for phrase in phrases}) <= 5
        assert np.isfinite(scores).all()
        assert scores == sorted(scores, reverse=True)
        assert all(scorer.get_phrase_id(phrase.text) == phrase.id for phrase in phrases)


def test_only_empty_documents_have_no_phrases_and_a_zero_vector(scorer: Key2VecScorer) -> None:
    assert scorer.extract_keyphrases(EMPTY_DOCUMENTS, 5) == [[], [], []]
    assert np.linalg.norm(scorer.item_vectors, axis=1) == pytest.approx([1] * 96 + [0] * 3, abs=1e-5)


def test_encode_reproduces_trained_item_vectors(scorer: Key2VecScorer) -> None:
    contents = [
        ItemContent(document) for document in generate_papers() + EDGE_CASE_DOCUMENTS + EMPTY_DOCUMENTS
    ]
    assert scorer.encode(contents) == pytest.approx(scorer.item_vectors, abs=1e-5)
    assert scorer.encode([]).shape == (0, 100)


@pytest.mark.parametrize("fragment", ["The black hole has a mass. ", "x", "$a ", "<a", "a-", "cell wall "])
def test_extraction_handles_a_million_characters(scorer: Key2VecScorer, fragment: str) -> None:
    document = Document("Black holes", fragment * (10**6 // len(fragment)))
    assert "black hole" in [phrase.id for phrase in scorer.extract_keyphrases([document], 30)[0]]


def test_serialization_preserves_keyphrases(scorer: Key2VecScorer) -> None:
    documents = [
        *EDGE_CASE_DOCUMENTS,
        Document("Unseen wormholes", "A traversable wormhole needs exotic matter."),
    ]
    restored_scorer = serialization.deserialize_weights(serialization.serialize_weights(scorer))
    assert restored_scorer.extract_keyphrases(documents, 9) == scorer.extract_keyphrases(documents, 9)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_training_handles_a_single_word_catalog(preset: str) -> None:
    scorer = fit_scorer([Document("Graphs")], preset=preset)
    assert scorer.extract_keyphrases([Document("Graphs")], 3) == [[("graph", "Graphs", pytest.approx(1))]]
    assert np.linalg.norm(scorer.item_vectors) == pytest.approx(1)


def test_seed_determines_weights() -> None:
    weights, same_seed_weights, other_seed_weights = (
        serialization.serialize_weights(fit_scorer(generate_papers(), seed=seed)) for seed in (1, 1, 2)
    )
    assert weights == same_seed_weights != other_seed_weights


def test_progress_is_reported_within_an_epoch(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(fasttext, "_SHARD_TOKENS", 100)
    fractions: list[float] = []
    train_model(
        MODEL,
        build_dataset(generate_papers()),
        Key2VecSettings(epochs=1),
        lambda stage, fraction: fractions.append(fraction),
    )
    assert len(fractions) > 8
    assert fractions == sorted(fractions)
    assert fractions[-1] <= 1


def test_non_english_and_empty_catalogs_are_rejected() -> None:
    with pytest.raises(Unsuited, match="language is da"):
        train_model(MODEL, build_dataset(generate_papers(), "da"), Key2VecSettings())
    with pytest.raises(Unsuited, match="has none"):
        fit_scorer(EMPTY_DOCUMENTS)


def test_shortest_ngram_must_not_exceed_longest() -> None:
    with pytest.raises(ValidationError, match="shortest_ngram"):
        Key2VecSettings(shortest_ngram=6, longest_ngram=3)


def test_serving_does_not_import_training_libraries() -> None:
    script = (
        "import sys, edgewise_workers.trainers.key2vec\n"
        "from edgewise.models.key2vec.scorer import normalize_phrase\n"
        "assert normalize_phrase('graphs') == 'graph'\n"
        "assert not {'gensim', 'torch', 'nltk'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
