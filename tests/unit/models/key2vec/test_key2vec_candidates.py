"""Candidate extraction and phrase normalization."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgewise.data import Document
from edgewise.models.key2vec.candidates import normalize_phrase, parse_document


def extract_candidates(text: str, include_nested: bool = False) -> list[str]:
    return [candidate.text for candidate in parse_document(Document(text=text), include_nested).candidates]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We design a new control system for the robot.", ["control system", "robot"]),
        ("The filter design supports large images.", ["filter design", "large images"]),
        ("We are rendering the scene with volume rendering.", ["scene", "volume rendering"]),
        ("An exactly solvable model is solved by a GPU.", ["exactly solvable model", "GPU"]),
        ("In 1997, 45% of the 300 samples failed.", ["samples"]),
        ("We apply Newton's method to the user's data.", ["Newton's method", "data"]),
        ("It is a theory of black\nholes", ["theory", "black holes"]),
        ("Black holes\nString theory", ["Black holes", "String theory"]),
        (r"The \emph{K\"ahler metric} of $\mathbb{R}^{n}_{ab}$ is flat.", ["Kahler metric"]),
        ("It costs $5 for a ticket and $10 for a meal.", ["ticket", "meal"]),
        ("<p>A heat pump &amp; a boiler: https://example.org/page</p>", ["heat pump", "boiler"]),
        ("Le réseau neuronal et la théorie des graphes", ["réseau neuronal", "théorie", "graphes"]),
        ("Sistemas de recomendación para las bibliotecas", ["Sistemas", "recomendación", "bibliotecas"]),
        ("Real-Time Ray Tracing", ["Real-Time Ray Tracing"]),
    ],
)
def test_candidates_are_the_noun_phrases(text: str, expected: list[str]) -> None:
    assert extract_candidates(text) == expected


def test_nested_candidates_end_in_a_noun() -> None:
    assert set(extract_candidates("a deep neural network model", include_nested=True)) == {
        *("deep neural network model", "neural network model", "network model", "model"),
        *("deep neural network", "neural network", "network"),
    }


def test_phrase_is_one_token_and_its_variants_are_one_candidate() -> None:
    document = parse_document(
        Document("Neural Networks", "We prune a neural network. It is small."), include_nested=False
    )
    assert document.tokens == ["neural network", "prune", "neural network", "small"]
    assert (document.title_length, document.sentence_ends) == (1, [3, 4])
    assert [(candidate.text, candidate.positions) for candidate in document.candidates] == [
        ("neural network", [0, 2])
    ]


@pytest.mark.parametrize(
    ("spelling", "variant"),
    [
        ("Neural-Networks", "neural network"),
        ("GPUs", "gpu"),
        ("case studies", "Case Study"),
        ("sparse matrices", "sparse matrix"),
        ("caches", "cache"),
        ("approaches", "approach"),
        ("biases", "bias"),
        ("Poincaré maps", "poincare map"),
        ("Newton\u2019s method", "newton method"),
    ],
)
def test_spelling_variants_have_the_same_id(spelling: str, variant: str) -> None:
    assert normalize_phrase(spelling) == normalize_phrase(variant)


@pytest.mark.parametrize("word", ["physics", "analysis", "news", "bias", "c++", "802.11", "time series"])
def test_normalization_leaves_singulars_unchanged(word: str) -> None:
    assert normalize_phrase(word) == word


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text() | st.text("aes '-$\\.+1\n"))
def test_candidate_text_normalizes_to_its_id(text: str) -> None:
    for candidate in parse_document(Document(text, text), include_nested=True).candidates:
        assert normalize_phrase(candidate.text) == candidate.id
        assert 0 < len(candidate.id.encode()) <= 1024
