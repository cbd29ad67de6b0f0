"""Compares Key2Vec with a hand-computed case and a dense implementation of the paper's equations."""

from itertools import product

import numpy as np
import pytest

from edgewise.data import Document, normalize_rows
from edgewise.models.key2vec.candidates import ParsedDocument, parse_document
from edgewise.models.key2vec.corpus_statistics import CorpusStatisticsBuilder
from edgewise.models.key2vec.embeddings import PhraseEmbeddings
from edgewise.models.key2vec.pagerank import compute_pagerank, compute_relatedness, count_cooccurrences
from edgewise.models.key2vec.scorer import Key2VecScorer
from edgewise.models.key2vec.theme import select_theme_tokens
from edgewise_workers.trainers.key2vec import Key2VecSettings
from edgewise_workers.trainers.key2vec.fasttext import export_embeddings, train_fasttext

PAPER_SETTINGS = Key2VecSettings(preset="paper")


def build_paper_scorer(
    embeddings: dict[str, np.ndarray], window: int = PAPER_SETTINGS.window
) -> Key2VecScorer:
    token_embeddings = np.array(list(embeddings.values()), np.float16)
    ranking_settings = PAPER_SETTINGS.model_dump(
        include={"nested", "compose", "prior", "lead_sentences", "candidates", "damping"}
    )
    phrase_embeddings = PhraseEmbeddings(
        list(embeddings), token_embeddings, np.zeros_like(token_embeddings), 3, 6
    )
    return Key2VecScorer(
        np.zeros((0, 2), np.float32),
        phrase_embeddings,
        CorpusStatisticsBuilder().build_statistics(),
        window=window,
        **ranking_settings,
    )


def test_scores_match_hand_computed_values() -> None:
    # The tokens are cat, dog, bird, so a window of 2 gives the path cat - dog - bird.
    # Cosines to the title are 1, 0.6 and 0, so w = (5/8, 3/8, 0).
    # Both edges have PMI ln(1 * 4 / (1 * 2)), and 1 - cosine is 0.4 and 0.2: dog passes on 1/3 and 2/3.
    # dog = 0.15 * 3/8 + 0.85 * (1 - dog), cat = 0.15 * 5/8 + 0.85 * dog / 3, bird = 0.85 * dog * 2/3.
    scorer = build_paper_scorer(
        {"cat": np.array([1, 0]), "dog": np.array([3, 4]), "bird": np.array([0, 2])}, window=2
    )
    (phrases,) = scorer.extract_keyphrases([Document("Cats", "A dog and a bird")], 3)
    assert [phrase.id for phrase in phrases] == ["dog", "bird", "cat"]
    assert [phrase.score for phrase in phrases] == pytest.approx([0.489865, 0.277590, 0.232545], abs=1e-5)


def compute_cosine(left: np.ndarray, right: np.ndarray) -> float:
    return float(left @ right / np.linalg.norm(left) / np.linalg.norm(right))


def compute_reference_scores(document: ParsedDocument, embeddings: dict[str, np.ndarray]) -> dict[str, float]:
    phrase_ids = [candidate.id for candidate in document.candidates]
    node_count = len(phrase_ids)
    theme_vector = np.sum([embeddings[token] for token in set(document.title_tokens)], axis=0)
    cosines = np.array([compute_cosine(embeddings[phrase_id], theme_vector) for phrase_id in phrase_ids])
    personalization = (cosines - cosines.min()) / (cosines.max() - cosines.min())
    personalization /= personalization.sum()

    counts = np.zeros((node_count, node_count))
    for (left_position, left), (right_position, right) in product(enumerate(document.tokens), repeat=2):
        if (
            abs(left_position - right_position) < 5
            and left != right
            and left in phrase_ids
            and right in phrase_ids
        ):
            counts[phrase_ids.index(left), phrase_ids.index(right)] += 1
    probabilities = counts / counts.sum()
    weights = np.zeros((node_count, node_count))
    for source, target in zip(*counts.nonzero(), strict=True):
        pmi = np.log(
            probabilities[source, target] / (probabilities[source].sum() * probabilities[target].sum())
        )
        cosine = compute_cosine(embeddings[phrase_ids[source]], embeddings[phrase_ids[target]])
        weights[source, target] = max(pmi, 0) / max(1 - cosine, 0.01)
    transitions = np.array([row / row.sum() if row.any() else personalization for row in weights])
    scores = np.linalg.solve(np.eye(node_count) - 0.85 * transitions.T, 0.15 * personalization)
    return dict(zip(phrase_ids, scores, strict=True))


@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_dense_reference(seed: int) -> None:
    rng = np.random.default_rng(seed)
    phrases = [
        f"{adjective} {noun}" for adjective in ("red", "tall", "wooden") for noun in ("door", "chair", "box")
    ]
    embeddings = {token: rng.integers(-99, 99, 6) for token in [*phrases, "lonely tower", "small"]}
    embeddings["red door"] = embeddings["red box"]
    text = " and the ".join(rng.choice(phrases, 40)) + ", small" * 5 + ", a lonely tower"
    document = Document("A tall chair and a lonely tower" + ", small" * 5, text)
    keyphrases = build_paper_scorer(embeddings).extract_keyphrases([document], 99)[0]
    expected = compute_reference_scores(parse_document(document, include_nested=False), embeddings)
    assert {phrase.id: phrase.score for phrase in keyphrases} == pytest.approx(expected, abs=1e-5)


def test_pagerank_without_edges_equals_personalization() -> None:
    edges = compute_relatedness(
        count_cooccurrences([[0], [0], [9]], 5), normalize_rows(np.ones((3, 2), np.float32))
    )
    assert compute_pagerank(edges, np.array([0.5, 0.3, 0.2]), 0.85) == pytest.approx([0.5, 0.3, 0.2])


def test_theme_includes_lead_sentences_only_for_full_papers_and_untitled_texts() -> None:
    def get_theme_tokens(title: str, sentence_count: int) -> list[str]:
        text = " ".join(f"The gene{number}." for number in range(sentence_count))
        return select_theme_tokens(parse_document(Document(title, text), include_nested=False), 2)

    assert get_theme_tokens("Yeast", 8) == ["yeast"]
    assert get_theme_tokens("Yeast", 80) == ["yeast", "gene0", "gene1"]
    assert get_theme_tokens("", 8) == ["gene0", "gene1"]


def test_exported_embeddings_equal_gensim_for_known_and_unknown_phrases() -> None:
    model = train_fasttext(
        [["neural network", "train", "réseau"] * 50], PAPER_SETTINGS, lambda fraction: None
    )
    phrases = ["neural network", "réseau", "neural net", "réseaux", "网络", "x"]
    assert export_embeddings(model, whiten=False).embed_tokens(phrases) == pytest.approx(
        model.wv[phrases], rel=1e-3, abs=1e-4
    )
