"""Normalization of paper identifiers."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgewise.data.paper_identifiers import get_paper_key, normalize_paper_id

VARIANTS_BY_ID = {
    "10.1234/ab(c)": [
        "10.1234/AB(C)",
        "doi:10.1234/ab(c)",
        "DOI: 10.1234/ab(c) ",
        "https://doi.org/10.1234/ab(c)",
        "http://dx.doi.org/10.1234%2Fab%28c%29",
    ],
    "W12": ["https://openalex.org/W12", "https://api.openalex.org/works/w12"],
    "2-s2.0-0042": ["SCOPUS_ID:0042", "https://www.scopus.com/inward/record.uri?eid=2-s2.0-0042&x=1"],
    "WOS:A1990AB12300001": ["ISI:A1990AB12300001", "wos:a1990ab12300001"],
    "pmid:42": ["PMID: 42", "https://pubmed.ncbi.nlm.nih.gov/42/"],
    "PMC42": ["https://www.ncbi.nlm.nih.gov/pmc/articles/PMC42/"],
    "0704.0010": [
        "arXiv:0704.0010v2",
        "https://arxiv.org/pdf/0704.0010.pdf",
        "0704.0010v2",
        "https://arxiv.org/html/0704.0010v1#S2",
    ],
    "math/0309136": ["arxiv.org/abs/math.GT/0309136", "math/0309136v1"],
}


@pytest.mark.parametrize("normalized_id", VARIANTS_BY_ID)
def test_variants_have_one_normalized_id(normalized_id):
    assert {normalize_paper_id(text) for text in [normalized_id, *VARIANTS_BY_ID[normalized_id]]} == {
        normalized_id
    }


@pytest.mark.parametrize(
    "text", ["007", "A", "a", "w12", " x ", "50%25", "10.5", "1299.0001v2", "quant-ph/0112019"]
)
def test_unrecognized_ids_are_unchanged(text):
    assert normalize_paper_id(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://doi.org/10.48550/arXiv.2101.00001", "2101.00001"),
        ("10.48550/arXiv.math.GT/0309136", "math/0309136"),
        ("2101.00001v2", "2101.00001"),
        ("10.1234/arXiv.2101.00001", "10.1234/arxiv.2101.00001"),
    ],
)
def test_arxiv_identifiers_have_the_arxiv_id_as_key(text, expected):
    assert get_paper_key(text) == expected


@settings(derandomize=True, database=None, deadline=None)
@given(st.sampled_from(["", "doi:10.1234/", "pmid:", "arXiv:"]), st.text("aA1%25F /.İ", max_size=12))
def test_normalization_is_idempotent(prefix, suffix):
    normalized_id = normalize_paper_id(prefix + suffix)
    assert normalize_paper_id(normalized_id) == normalized_id
